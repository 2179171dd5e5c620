"""What a sampler or a reduction is given, and what it gives back.

A sampler is a function of a `Part` that yields a `Claim` for each block of nodes that it wants to
update. A reduction is one that yields a `Reduction` for plates that it takes out of the chain.
Neither changes the part: the planner does that, after each result. To be used, either one must be
listed in `strategies.py`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bugs_cli.errors import Notice
from bugs_cli.graph.plates import Plate
from bugs_cli.jit.ir.definitions import mark_reads
from bugs_cli.jit.ir.programs import Program
from bugs_cli.posterior.factors import Factors
from bugs_cli.posterior.roles import Roles, cells_of
from bugs_cli.posterior.smoothness import smooth_and_rough, split_by_mask
from bugs_cli.posterior.sum_constraints import Ties, tying_plates
from bugs_cli.posterior.supports import support_of
from bugs_cli.posterior.walls import reflecting_walls
from bugs_cli.sampling import tuning
from bugs_cli.sampling.reductions.window_watch import WindowWatch
from bugs_cli.sampling.samplers.conditional_forms import Form, form_of
from bugs_cli.sampling.updates import Update

if TYPE_CHECKING:
    from bugs_cli.posterior.marginal.elimination.eliminated import Eliminated


class Claim(NamedTuple):
    """A sampler's offer to update some nodes. The updates that it builds must move them all."""

    plates: Sequence[Plate]
    reason: str  # for `pybugs check --why`
    build: Callable[[], Iterable[Update]]  # called when all the part's claims are known
    uses_gradient: bool = False  # such updates come last in a sweep


class Reduction(NamedTuple):
    """Plates that are summed or integrated out of the density, and so need no sampler."""

    plates: Sequence[Plate]
    method: str  # as `pybugs check` shows it
    reason: str
    factors: Factors  # the part's density without them
    draw_back: Program  # draws them given the nodes that are left
    watch: WindowWatch | None = None  # if they are summed over only part of their range


class Part:
    """Unknown nodes that share no term with the rest of the model, and their density.

    Each node is in one of four lists: `tied` by a sum that must be kept, `discrete`, `smooth` if
    the density has a gradient in it inside the `walls`, and otherwise `rough`. `untied` holds the
    last three together.
    """

    def __init__(
        self,
        factors: Factors,
        plates: Sequence[Plate],
        roles: Roles,
        stage: int,
        widenings: int = 0,
    ) -> None:
        """`stage` counts the cuts above it, and `widenings` the doublings of its counts' ranges."""
        self.widenings = widenings
        self.factors, self.is_below_a_cut = factors, stage > 0
        # Only the nodes above a cut, or simulated data, can change under a part.
        self.has_fixed_inputs = not stage and not roles.simulated
        tying = tying_plates(factors)
        self.ties = Ties(factors, tying, plates) if tying else None
        tied = factors.arena.mask(*([self.ties.slopes.indices] if self.ties else []))
        self.untied, self.tied = split_by_mask(plates, tied)
        self.discrete = [plate for plate in self.untied if plate.distribution.discrete]
        continuous = without(self.untied, self.discrete)
        self.walls = reflecting_walls(factors, continuous, tuning.WALLS_MOST)
        within = Factors(
            factors.logic, [*self.walls.inside, *self.walls.margins], factors.definitions
        )
        self.smooth, self.rough = smooth_and_rough(within, continuous)
        self.claims: list[Claim] = []
        self.updates: list[Update] = []  # those built so far, in the order of the sweep
        self.hidden: list[Eliminated] = []  # discrete nodes that can be drawn together
        self.summed: list[Plate] = []  # discrete nodes that reductions have taken
        self.notices: list[Notice] = []
        self._forms: dict[Plate, Form] = {}

    def removable(self, plates: Sequence[Plate]) -> list[Plate]:
        """The plates that a reduction may take. Fixed sums and cuts need values at every sweep."""
        logic = self.factors.logic
        passed_on = logic.arena.mask(logic.graph.cuts)
        logic.definitions.upstream(passed_on)
        return [] if self.ties else [plate for plate in plates if not passed_on[plate.cells].any()]

    def reduce(self, reduction: Reduction) -> None:
        self.factors, self._forms = reduction.factors, {}
        self.summed += [plate for plate in reduction.plates if plate.distribution.discrete]
        gone = self.factors.arena.mask(cells_of(reduction.plates))
        lists = self.untied, self.discrete, self.smooth, self.rough
        kept = (split_by_mask(plates, gone)[0] for plates in lists)
        self.untied, self.discrete, self.smooth, self.rough = kept

    def unclaimed(self, plates: Sequence[Plate]) -> list[Plate]:
        """The nodes that have no sampler yet. A plate that is partly claimed gives a new plate."""
        claimed = self.factors.arena.mask(*(cells_of(claim.plates) for claim in self.claims))
        return split_by_mask(plates, claimed)[0]

    def moved_by_gradient(self) -> list[Plate]:
        return [plate for claim in self.claims if claim.uses_gradient for plate in claim.plates]

    def plates_at(self, cells: np.ndarray) -> list[Plate]:
        """The untied nodes that hold any of the cells."""
        return split_by_mask(self.untied, self.factors.arena.mask(cells))[1]

    def neighbours(self, plates: Sequence[Plate], among: Sequence[Plate]) -> list[Plate]:
        """Those of `among` that share a term with one of the plates."""
        if not plates or not among:
            return []
        near = self.factors.around(cells_of(plates))
        read = mark_reads([*near.kernels, *near.definitions], self.factors.arena.mask())
        return [plate for plate in among if read[plate.unknown_cells].any()]

    def form(self, plate: Plate) -> Form:
        """Whether the conditionals of a continuous plate are conjugate, or nearly as cheap."""
        if plate not in self._forms:
            self._forms[plate] = form_of(self.factors, plate)
        return self._forms[plate]

    def is_unbounded(self, plate: Plate) -> bool:
        """Whether its nodes have no fixed bound and no constraint."""
        ends = support_of(plate, self.factors.logic.intervals).common_ends
        return ends == (-math.inf, math.inf) and not plate.distribution.constraint


Reducer = Callable[[Part], Iterable[Reduction]]
Sampler = Callable[[Part], Iterable[Claim]]


class Strategy(NamedTuple):
    """Each list is tried in order. Samplers claim unclaimed nodes, and moves claim nodes again."""

    reductions: Sequence[Reducer]
    samplers: Sequence[Sampler]
    moves: Sequence[Sampler]
    repeats: bool = False  # whether an iteration may be made of several sweeps


def without(plates: Sequence[Plate], *others: Sequence[Plate]) -> list[Plate]:
    """Compares whole plates by identity. For some rows of a plate, use `split_by_mask`."""
    gone = {plate for some in others for plate in some}
    return [plate for plate in plates if plate not in gone]
