"""Constant folding: the rows of definitions that read only known cells become known too."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bugs_cli.jit.digraph import Digraph
from bugs_cli.jit.grouping import join
from bugs_cli.jit.interpreter import interpret, interpreted_steps
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.primitives import RANDOM
from bugs_cli.jit.ir.programs import Call, Definition, Kernel
from bugs_cli.jit.ir.schedule import edges_of, families, heads_of, in_order, rows_for, schedule
from bugs_cli.jit.passes.inlining import LONGEST_WRITTEN_OUT

_MOST_INTERPRETED = 3000


def is_draw(definition: Definition) -> bool:
    return isinstance(definition, Kernel) and definition.value.op in RANDOM


def _varying(arena: Arena, members: list[Definition], recursive: bool, drawing: bool) -> np.ndarray:
    """A mask of the cells that depend on something unknown."""
    unknown = ~arena.known
    unknown[join(cells for member in members for cells in member.writes())] = False
    sources = []
    for member in members:
        varies = np.full(member.rows, is_draw(member) and not drawing)
        for cells in member.reads():
            varies |= unknown[cells].reshape(member.rows, -1).any(1)
        sources.append(heads_of(member)[varies])
    if recursive:
        return Digraph(arena.size, *edges_of(members)).reach(join(sources))
    varying = np.zeros(arena.size, bool)
    varying[join(sources)] = True
    return varying


def _compute(
    arena: Arena, definitions: list[Definition], generator: np.random.Generator | None
) -> None:
    program = schedule(definitions)
    cells = join(cells for definition in definitions for cells in definition.writes())
    calls = (definition for definition in definitions if isinstance(definition, Call))
    solving = any(isinstance(arg, list) for call in calls for arg in call.args)
    if generator is not None or (not solving and interpreted_steps(program) <= _MOST_INTERPRETED):
        interpret(program, arena.values, generator)
        arena.check_alarms(arena.values)
    else:
        from bugs_cli.jit.codegen.linker import link, new_memory

        memory = new_memory(arena.values)
        link(program)[0](memory)
        arena.check_alarms(memory)
        arena.values[cells] = memory[cells]
    arena.known[cells] = True


def fold(
    arena: Arena, definitions: Sequence[Definition], generator: np.random.Generator | None = None
) -> list[Definition]:
    """What is left of the definitions. With a generator, draws are made once and are known."""
    left: list[Definition] = []
    for members, recursive in families(definitions):
        varying = _varying(arena, members, recursive, generator is not None)
        if constant := rows_for(members, ~varying):
            _compute(arena, constant, generator)
        rest = rows_for(members, varying)
        if recursive and rest:
            in_order(rest)  # raises Cycle
        long = recursive and sum(member.rows for member in rest) > LONGEST_WRITTEN_OUT
        if long or not arena.sealed.isdisjoint(members):
            arena.sealed.update(rest)
        left += rest
    return left
