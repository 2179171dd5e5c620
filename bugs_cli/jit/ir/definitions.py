"""Definitions in an order to run, and the parts of them that some cells need or affect."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.programs import Call, Definition, Kernel, Program
from bugs_cli.jit.ir.schedule import Dependence, clear, families, in_order, rows_for, sums_in

Family = tuple[list[Definition], bool]  # True where the members read each other


def touching(definition: Definition, mask: np.ndarray) -> np.ndarray:
    """Which rows read a cell of the mask."""
    rows = np.zeros(definition.rows, bool)
    if isinstance(definition, Call):
        for cells in definition.reads():
            rows |= mask[cells].any(1)
    else:
        for leaf in definition.leaves:
            rows |= mask[leaf.array]
    return rows


def mark_reads(definitions: Iterable[Definition], mask: np.ndarray) -> np.ndarray:
    """Add to the mask every cell that the definitions read, and return it."""
    for definition in definitions:
        if isinstance(definition, Call):
            mask[join(definition.reads())] = True
        else:
            for leaf in definition.leaves:
                mask[leaf.array] = True
    return mask


class Definitions:
    def __init__(self, ordered: Sequence[Family] = ()) -> None:
        self.families = [family for family in ordered if family[0]]

    @classmethod
    def sorted(cls, definitions: Iterable[Definition]) -> Definitions:
        return cls(families(list(definitions)))

    def __iter__(self) -> Iterator[Definition]:
        return (member for members, _ in self.families for member in members)

    def __bool__(self) -> bool:
        return bool(self.families)

    def followed_by(self, later: Iterable[Definition]) -> Definitions:
        return Definitions([*self.families, *(([definition], False) for definition in later)])

    def upstream(self, wanted: np.ndarray) -> Definitions:
        """What the cells of a mask are computed from. The mask grows to all that is read."""
        found = []
        for members, recursive in reversed(self.families):
            for cells in (member.writes()[0] for member in members if isinstance(member, Call)):
                wanted[cells[:, 0]] |= wanted[cells].any(1)  # a call is known by its first result
            if recursive and rows_for(members, wanted):
                wanted |= Dependence(members, len(wanted)).up.reach(wanted)
            found.append((rows_for(members, wanted), recursive))
            mark_reads(found[-1][0], wanted)
        return Definitions(found[::-1])

    def spread(self, moving: np.ndarray, barrier: np.ndarray) -> np.ndarray:
        """Grow a mask by every cell that is computed from it, except through the barrier."""
        for members, recursive in self.families:
            for member in members:
                if not (rows := touching(member, moving)).any():
                    continue
                if recursive:
                    blocked = np.zeros(len(moving), bool)
                    blocked[barrier] = True
                    moving |= Dependence(members, len(moving)).down.reach(moving, blocked)
                    break
                for cells in member.writes():
                    moving[cells[rows]] = True
                moving[barrier] = False
        return moving

    def where(self, mask: np.ndarray) -> Definitions:
        """Only the rows that write the cells of a mask."""
        return Definitions([(rows_for(members, mask), tied) for members, tied in self.families])

    def ordered_steps(self) -> Program:
        """The program, without the steps that first set its sums to zero."""
        steps: Program = []
        for members, recursive in self.families:
            steps += in_order(members) if recursive else members
        return steps

    def program(self) -> Program:
        return clear(sums_in(self)) + self.ordered_steps()

    def hubs(self) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of a hub and a cell that it stands for, which a run-time index may select."""
        needs = [d for d in self if isinstance(d, Kernel) and d.effects[0].mode == "need"]
        return join(k.writes()[0] for k in needs), join(k.column(k.value) for k in needs)
