"""The fixed limits between which nodes lie."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bugs_cli.graph.plates import UNCODED, CodedEnds, Plate
from bugs_cli.jit.grouping import join
from bugs_cli.jit.passes.intervals import Intervals
from bugs_cli.jit.traced import Traced


class Support(NamedTuple):
    """Fixed limits for some cells. Limits that move lie inside these, and terms enforce them."""

    cells: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    discrete: bool
    coded: CodedEnds = UNCODED

    @property
    def common_ends(self) -> tuple[float, float]:
        """NaN for an end that differs between the cells."""
        low, high = (e[0] if e.min() == e.max() else math.nan for e in (self.lower, self.upper))
        return float(low), float(high)

    @property
    def ends(self) -> tuple[np.ndarray | None, np.ndarray | None]:
        """The limits, or None for an infinite one. Use this on the results of `by_kind`."""
        lower, upper = (None if np.isinf(end[0]) else end for end in (self.lower, self.upper))
        return lower, upper

    def holds(self, memory: np.ndarray) -> bool:
        values = memory[self.cells]
        whole = not self.discrete or (values == np.rint(values)).all()
        return bool(whole and ((values >= self.lower) & (values <= self.upper)).all())

    def set_inside(self, memory: np.ndarray, values: np.ndarray) -> None:
        """Give the cells those of the values that lie strictly between their limits."""
        inside = (values > self.lower) & (values < self.upper)
        memory[self.cells[inside]] = values[inside]

    def take(self, rows: np.ndarray) -> Support:
        return self._replace(cells=self.cells[rows], lower=self.lower[rows], upper=self.upper[rows])

    def only(self, cells: np.ndarray) -> Support:
        order = np.argsort(self.cells, kind="stable")
        return self.take(order[np.searchsorted(self.cells[order], cells)])

    def by_kind(self) -> list[Support]:
        """Parts in each of which a limit is infinite for all the cells or for none."""
        kinds = np.isinf(self.lower) + 2 * np.isinf(self.upper)
        return [self.take(kinds == kind) for kind in range(4) if (kinds == kind).any()]


class Limits(NamedTuple):
    """Several supports end to end. `whole` marks the cells of discrete nodes."""

    cells: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    whole: np.ndarray

    @classmethod
    def of(cls, supports: Sequence[Support]) -> Limits:
        lower, upper = (np.concatenate([[], *(s[side] for s in supports)]) for side in (1, 2))
        whole = np.repeat([s.discrete for s in supports], [len(s.cells) for s in supports])
        return cls(join(support.cells for support in supports), lower, upper, whole)

    def without(self, mask: np.ndarray) -> Limits:
        return Limits(*(column[~mask[self.cells]] for column in self))


def unbounded(cells: np.ndarray) -> Support:
    return Support(cells, np.full(len(cells), -math.inf), np.full(len(cells), math.inf), False)


def support_of(plate: Plate, intervals: Intervals) -> Support:
    ends = []
    for side, bound in enumerate(plate.support()):
        fixed = intervals(bound.node)[side] if isinstance(bound, Traced) else bound
        ends.append(np.broadcast_to(fixed, plate.cells.shape)[:, plate.unknown].ravel())
    cells = plate.unknown_cells.ravel()
    return Support(cells, ends[0], ends[1], plate.distribution.discrete, plate.coded)
