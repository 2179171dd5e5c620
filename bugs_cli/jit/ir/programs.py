"""What native code does to a vector of memory: kernels over rows, and calls of routines."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import fields, is_dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from bugs_cli.jit.ir.expressions import Node, cells_in, take
from bugs_cli.jit.ir.primitives import cost

if TYPE_CHECKING:
    from bugs_cli.jit.routines import Routine


class Effect(NamedTuple):
    """In each row, set the target to the value or add to it. "need" only records dependence."""

    mode: Literal["set", "add", "need"]
    target: Node
    value: Node


class Kernel:
    """Effects for each of `rows` rows. A row reads all its inputs before it writes."""

    def __init__(self, rows: int, effects: Sequence[Effect], sequential: bool = False) -> None:
        self.rows, self.effects = rows, tuple(effects)
        self.sequential = sequential  # rows may read what earlier rows wrote

    @property
    def nodes(self) -> list[Node]:
        return [node for effect in self.effects for node in (effect.target, effect.value)]

    @property
    def values(self) -> list[Node]:
        return [effect.value for effect in self.effects]

    @property
    def value(self) -> Node:
        (effect,) = self.effects
        return effect.value

    @property
    def target(self) -> Node:
        (effect,) = self.effects
        return effect.target

    @cached_property
    def leaves(self) -> list[Node]:
        """The cells that are read."""
        return cells_in(*self.values)

    @cached_property
    def row_cost(self) -> int:
        return cost(*self.values)

    def with_values(self, values: Sequence[Node]) -> Kernel:
        effects = [e._replace(value=v) for e, v in zip(self.effects, values, strict=True)]
        return Kernel(self.rows, effects, self.sequential)

    def with_nodes(self, nodes: Sequence[Node], rows: int | None = None) -> Kernel:
        pairs = zip(self.effects, nodes[::2], nodes[1::2], strict=True)
        effects = [Effect(effect.mode, target, value) for effect, target, value in pairs]
        return Kernel(self.rows if rows is None else rows, effects, self.sequential)

    def take(self, rows: np.ndarray) -> Kernel:
        return self.with_nodes(take(self.nodes, rows), len(rows))

    def column(self, leaf: Node) -> np.ndarray:
        return leaf.array if leaf.shape else np.broadcast_to(leaf.array, self.rows)

    def reads(self) -> list[np.ndarray]:
        """Arrays of cells whose first axis is the rows."""
        return list(map(self.column, self.leaves))

    def writes(self) -> list[np.ndarray]:
        return [self.column(effect.target) for effect in self.effects]


class Region(NamedTuple):
    """A routine's array argument: for each row of the call, `size` cells from a start."""

    starts: np.ndarray
    size: int
    role: Literal["read", "write", "work"] = "work"

    @property
    def cells(self) -> np.ndarray:
        return self.starts[:, None] + np.arange(self.size, dtype=np.int32)


def region(cells: np.ndarray) -> Region:
    """The region for a call of one row, from consecutive cells."""
    return Region(np.array([cells.flat[0] if cells.size else 0], np.int32), cells.size)


def _spelt_out(arg: Any) -> list[Any]:
    """The fields of a record, with the cells of its `Floats` as regions, or else the one value."""
    if not is_dataclass(arg):
        return [arg]
    values = ((field.type, getattr(arg, field.name)) for field in fields(arg))
    return [region(value) if kind == "Floats" else value for kind, value in values]


class Call:
    """A routine run once for each row.

    Arguments are numbers, integer arrays, regions of memory, programs for it to run, or, in a call
    of one row, records of those.
    `backward` takes the same arguments, then `backward_args`, and then the adjoints of the read
    and written regions. `operations` is a row's work, where the regions' sizes would not tell it.
    """

    def __init__(
        self,
        routine: Routine,
        *args: Any,
        rows: int = 1,
        backward: Routine | None = None,
        backward_args: Sequence[Any] = (),
        operations: float = 0,
    ) -> None:
        self.routine, self.rows, self.backward = routine, rows, backward
        self.args = tuple(value for arg in args for value in _spelt_out(arg))
        self.backward_args, self.operations = backward_args, operations

    def take(self, rows: np.ndarray) -> Call:
        args, more = (
            [a._replace(starts=a.starts[rows]) if isinstance(a, Region) else a for a in some]
            for some in (self.args, self.backward_args)
        )
        return Call(
            self.routine,
            *args,
            rows=len(rows),
            backward=self.backward,
            backward_args=more,
            operations=self.operations,
        )

    def regions(self, role: str) -> list[Region]:
        return [arg for arg in self.args if isinstance(arg, Region) and arg.role == role]

    def reads(self) -> list[np.ndarray]:
        return [arg.cells for arg in self.regions("read")]

    def writes(self) -> list[np.ndarray]:
        return [arg.cells for arg in self.regions("write")]


Definition = Kernel | Call


class Interleaved(NamedTuple):
    """Recurrences across definitions: `segments` rows are (member, first row, end row)."""

    members: tuple[Definition, ...]
    segments: np.ndarray


Step = Kernel | Call | Interleaved
Program = list[Step]


def definitions_in(program: Program) -> Iterator[Definition]:
    for step in program:
        yield from step.members if isinstance(step, Interleaved) else (step,)


def assign(rows: int, target: Node, value: Node) -> Kernel:
    return Kernel(rows, [Effect("set", target, value)])


def accumulate(rows: int, target: Node, value: Node) -> Kernel:
    return Kernel(rows, [Effect("add", target, value)])
