"""Applying a strategy to each connected part of a model, and putting the updates in order."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bugs_cli.errors import Notice
from bugs_cli.jit.ir.programs import Program
from bugs_cli.posterior.connected import connected_parts
from bugs_cli.posterior.cut_stages import stages_of
from bugs_cli.posterior.factors import Factors
from bugs_cli.posterior.roles import Roles, cells_of
from bugs_cli.sampling.protocol import Claim, Part, Reduction, Strategy
from bugs_cli.sampling.sweeps.nested import nested
from bugs_cli.sampling.sweeps.repeated import repeated
from bugs_cli.sampling.updates import Update, in_turn

if TYPE_CHECKING:
    from bugs_cli.posterior.marginal.elimination.eliminated import Eliminated


class Choice(NamedTuple):
    """One way in which some nodes get their values, as `pybugs check` reports it."""

    method: str
    reason: str
    cells: np.ndarray


class Plan:
    """A model's samplers.

    Cuts split the model into stages, and each stage falls into connected parts. `sweep` runs the
    `part_sweeps` in order, and those are made of the `updates`. The reductions take the cells in
    `summed` out of the chain, and `draw_back` draws them given the rest.
    """

    def __init__(
        self, factors: Factors, roles: Roles, strategy: Strategy, widenings: int = 0
    ) -> None:
        self._strategy = strategy
        self.notices: list[Notice] = []
        self.hidden: list[Eliminated] = []  # summed out, or drawn as blocks
        self.updates: list[Update] = []
        self.reductions: list[Reduction] = []
        self.choices: list[Choice] = []
        self.parts: list[Part] = []  # as the reductions leave them
        self.part_sweeps: list[Update] = []
        stages = stages_of(factors, roles.free)
        for number, stage in enumerate(stages):
            density = factors.around(cells_of(stage)) if len(stages) > 1 else factors
            # Children go first, so that vague hyperparameters are drawn given effects that fit.
            stage = sorted(stage, key=lambda plate: -factors.logic.graph.depth[plate.heads].max())
            for own, plates in connected_parts(density, stage):
                part = Part(own, plates, roles, number, widenings)
                self.part_sweeps.append(self._sweep_of(part))
                self.notices += part.notices
                self.hidden += part.hidden
        self.sweep = in_turn(self.part_sweeps)
        self.summed = cells_of(plate for r in self.reductions for plate in r.plates)
        self.watches = [r.watch for r in self.reductions if r.watch]
        self.draw_back: Program = [s for r in reversed(self.reductions) for s in r.draw_back]

    def _sweep_of(self, part: Part) -> Update:
        """Reduce the part, gather the claims on it, and only then build their updates."""
        self._reduce(part)
        self.parts.append(part)
        for sampler in (*self._strategy.samplers, *self._strategy.moves):
            for claim in sampler(part):
                part.claims.append(claim)
        assert not part.unclaimed([*part.untied, *part.tied]), "the strategy leaves nodes out"
        updates = part.updates
        for claim in sorted(part.claims, key=_place_in_sweep):
            built = list(claim.build())
            self.choices += [Choice(u.method, claim.reason, u.cells) for u in built]
            updates += built
        self.updates += updates
        if part.is_below_a_cut:
            return nested(part.factors, updates)
        return repeated(part.factors.arena, updates) if self._strategy.repeats else in_turn(updates)

    def _reduce(self, part: Part) -> None:
        for reduce in self._strategy.reductions:
            for reduction in reduce(part):
                part.reduce(reduction)
                self.reductions.append(reduction)
                cells = cells_of(reduction.plates)
                self.choices.append(Choice(reduction.method, reduction.reason, cells))


def _place_in_sweep(claim: Claim) -> tuple[bool, bool]:
    """Discrete nodes come first and gradients last, so NUTS tunes to a state that fits the data."""
    return claim.uses_gradient, not all(plate.distribution.discrete for plate in claim.plates)
