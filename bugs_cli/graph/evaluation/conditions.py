"""Rules that unknown nodes must keep, as alarms that go off at any state that breaks one."""

from __future__ import annotations

import numpy as np

from bugs_cli.errors import BugsError
from bugs_cli.graph.evaluation.evaluator import Scope
from bugs_cli.graph.evaluation.witness import Witness
from bugs_cli.graph.rows import Rows
from bugs_cli.jit import ops
from bugs_cli.jit.grouping import join
from bugs_cli.jit.interpreter import interpret, values_of
from bugs_cli.jit.ir.arena import Alarm
from bugs_cli.jit.ir.expressions import cell, cells_in
from bugs_cli.jit.ir.programs import accumulate
from bugs_cli.jit.ir.schedule import Dependence, schedule
from bugs_cli.jit.traced import Traced, Value, node_of
from bugs_cli.language.syntax import Call


def require(scope: Scope, holds: Value, call: Call, rows: Rows, message: str) -> None:
    """Refuse a row that breaks the rule: now if the data decide it, or else once it happens."""
    arena, broken = scope.arena, node_of(ops.equal(holds, 0))

    def error(memory: np.ndarray | None) -> BugsError:
        if memory is not None:
            memory, read = memory.copy(), join(leaf.array for leaf in cells_in(broken))
            needed = Dependence(arena.definitions, arena.size).needed_for(read)
            interpret(schedule(needed), memory, np.random.default_rng(0))
        row = int(values_of([broken], arena.values if memory is None else memory)[0].argmax())
        notes = Witness(scope, memory).notes([call], rows.one(row))
        return rows.error(message, call, row, notes=notes)

    if not isinstance(holds, Traced):
        if not np.all(holds):
            raise error(None)
    elif ("rule", broken) not in arena.memo and not scope.solving:
        arena.memo["rule", broken] = alarm = arena.allocate(1)
        arena.define(accumulate(broken.shape[0] if broken.shape else 1, cell(alarm), broken))
        arena.alarms.append(Alarm(int(alarm[0]), error))
