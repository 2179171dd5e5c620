"""Rules that unknown nodes must keep, as alarms that go off at any state that breaks one."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from bugs_cli.errors import BugsError
from bugs_cli.jit import ops
from bugs_cli.jit.grouping import join
from bugs_cli.jit.interpreter import interpret, values_of
from bugs_cli.jit.ir.arena import Alarm
from bugs_cli.jit.ir.expressions import cell, cells_in
from bugs_cli.jit.ir.programs import accumulate
from bugs_cli.jit.ir.schedule import Dependence, schedule
from bugs_cli.jit.traced import Traced, Value, node_of
from bugs_cli.language.syntax import Call

if TYPE_CHECKING:
    from bugs_cli.graph.build import Builder
    from bugs_cli.graph.rows import Rows


def require(builder: Builder, holds: Value, call: Call, rows: Rows, message: str) -> None:
    """Refuse a row that breaks the rule: now if the data decide it, or else once it happens."""
    arena, broken = builder.arena, node_of(ops.equal(holds, 0))

    def error(memory: np.ndarray | None) -> BugsError:
        from bugs_cli.graph.explain import Witness

        if memory is not None:
            memory, read = memory.copy(), join(leaf.array for leaf in cells_in(broken))
            needed = Dependence(arena.definitions, arena.size).needed_for(read)
            interpret(schedule(needed), memory, np.random.default_rng(0))
        row = int(values_of([broken], arena.values if memory is None else memory)[0].argmax())
        notes = Witness(builder, memory).notes([call], rows.one(row))
        return BugsError(message, call.span, rows.label(row), notes)

    if not isinstance(holds, Traced):
        if not np.all(holds):
            raise error(None)
    elif ("rule", broken) not in arena.memo and not builder.solving:
        arena.memo["rule", broken] = alarm = arena.allocate(1)
        arena.define(accumulate(broken.shape[0] if broken.shape else 1, cell(alarm), broken))
        arena.alarms.append(Alarm(int(alarm[0]), error))
