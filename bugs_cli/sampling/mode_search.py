"""A bounded search for the basin of the posterior in which a chain should start.

Scouts are short runs of the chain's own samplers, so they need no code of their own and suit every
kind of node. The first is the chain itself, with the same random numbers: if no other finds a basin
with more mass, the chain starts as it would have without a search.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from bugs_cli.errors import Notice
from bugs_cli.jit.steps import Call
from bugs_cli.sampling.basins import Basin, Surveyor
from bugs_cli.sampling.chain import Chain
from bugs_cli.sampling.curvature import is_log_concave
from bugs_cli.sampling.dispersal import Dispersal
from bugs_cli.sampling.hops import flipped, peaks, sign_groups
from bugs_cli.sampling.landscape import Landscape
from bugs_cli.sampling.repeating import operations
from bugs_cli.sampling.rival_modes import other_modes, poor_inits
from bugs_cli.sampling.roles import cells_of
from bugs_cli.sampling.scouts import Scout

if TYPE_CHECKING:
    from bugs_cli.sampling.engine import Engine

# Effort is counted in sweeps. A small model may take more of them, up to a number of operations.
LEAST_SWEEPS, MOST_SWEEPS, _SMALL_BUDGET = 200, 1500, 4e7
FURTHER_SWEEPS = 150  # for each chain after the first
_DEAR_SWEEP, DEAREST_SWEEP = 1e7, 1e8  # in operations: half the effort, and none
_CALL, _SOLVER_STEPS = 2e4, 100  # operations in a call from Python, and steps in a solver
_SETTLING, _WATCHED = 20, 10  # a scout's sweeps
_ROUNDS = (40, 160)  # further sweeps for basins that are too close in mass to choose between
_ENOUGH_ALIKE, _MOST_FINALISTS = 10, 4
REAL_SHARE = 0.01
_EXACT = ("conjugate", "normal block", "enumeration")


class _Search:
    """`given` are the user's initial values, with NaN for the other cells."""

    def __init__(self, chain: Chain, sweep_cost: float, rng: np.random.Generator) -> None:
        self.chain, self.engine, self.rng = chain, chain.engine, rng
        starter = self.engine.starter
        self.landscape = landscape = Landscape(starter, chain.memory)
        self.start = chain.memory[landscape.cells]
        self.given = np.where(landscape.given, self.start, math.nan)
        self.surveyor = Surveyor(landscape, rng)
        self.dispersal = Dispersal(landscape, self.start, rng)
        self.sweeps, self.strays = 0, 0
        work = operations([*starter.factors.definitions, *starter.factors.kernels])
        self.evaluation = min((work + _CALL) / max(3 * sweep_cost, 15 * _CALL), 0.2)  # in sweeps
        self.budget = float(np.clip(_SMALL_BUDGET / sweep_cost, LEAST_SWEEPS, MOST_SWEEPS))
        self.budget = FURTHER_SWEEPS if chain.number else self.budget
        self.budget /= 2 if sweep_cost > _DEAR_SWEEP else 1
        self.basins: list[Scout] = []  # a scout in each, the heaviest first
        self.own: Scout | None = None
        self.faithful: list[Scout] = []  # those that began at the given values

    @property
    def left(self) -> float:
        return self.budget - self.sweeps - self.evaluation * self.landscape.evaluations

    def _watch(self, scout: Scout, unwatched: int, watched: int) -> bool:
        self.sweeps += unwatched + watched
        return scout.watch(unwatched, watched)

    def _send(self, start: np.ndarray | None) -> Scout | None:
        if start is None or self.landscape.log_density(start) == -math.inf:
            self.sweeps += _WATCHED
            return None
        return self._settled(Scout(self.chain, start, self.surveyor))

    def _settled(self, scout: Scout) -> Scout | None:
        """One that is still rising goes on, if it may yet overtake the best."""
        best = self.basins[0].log_mass if self.basins else -math.inf
        for _ in range(3):
            if not self._watch(scout, _SETTLING, _WATCHED):
                return None
            rise = scout.basin.rise
            if not (rise > self.surveyor.tolerance / 3 and scout.log_mass + 10 * rise > best):
                break
        return scout

    def _file(self, scout: Scout | None) -> bool:
        """Returns whether it is the first in a basin, and that the heaviest so far."""
        if scout is None or math.isnan(scout.log_mass):
            return False
        if ((scout.start == self.given) | np.isnan(self.given)).all():
            self.faithful.append(scout)
        is_new = not any(self.surveyor.are_one(scout.basin, s.basin) for s in self.basins)
        if is_new:
            self.strays += bool(self.basins)
            self.basins = sorted([*self.basins, scout], key=lambda s: -s.log_mass)
            floor = self.basins[0].log_mass - self.surveyor.tolerance
            self.basins = [s for s in self.basins if s.log_mass >= floor]
        return is_new and self.basins[0] is scout

    def _hops(self, groups: list[np.ndarray]) -> Iterator[np.ndarray]:
        state = self.basins[0].basin.states[-1]
        for group in groups:
            yield flipped(self.dispersal, state, group)
        yield from peaks(self.dispersal, state, int(0.3 * self.left / self.evaluation))

    def explore(self) -> None:
        """Further chains only try other starts, so that they stay independent of the first."""
        is_first, nothing = not self.chain.number, np.full(self.landscape.size, math.nan)
        groups = sign_groups(self.landscape) if is_first else []
        hops = self._hops(groups) if is_first and self.basins else iter(())
        turn = 0
        while self.left > 0 and (self.strays or turn < _ENOUGH_ALIKE):
            if (start := next(hops, None)) is None:
                turn += 1
                if is_first and self.basins and turn % 3 == 0:
                    start = self.dispersal.near(self.basins[0].basin.states[-1], turn % 2 == 1)
                else:
                    held = self.given if not is_first or turn % 4 == 2 else nothing
                    start = self.dispersal.fresh(self.start, held, turn % 4 != 0)
            if self._file(self._send(start)) and is_first:
                hops = self._hops(groups)

    def _distinct(self, scouts: list[Scout]) -> list[Scout]:
        """One for each basin that may be the heaviest or hold a share, but for relabellings."""
        surveyor, kept = self.surveyor, list[Scout]()
        for scout in scouts:
            pairs = [(scout.basin, other.basin) for other in kept]
            if not any(surveyor.are_one(*p) or surveyor.are_relabellings(*p) for p in pairs):
                kept.append(scout)
        return kept

    def _prolong(self, scouts: list[Scout], sweeps: int) -> list[Scout]:
        going = [s for s in scouts if self._watch(s, sweeps // 4, sweeps - sweeps // 4)]
        return sorted((s for s in going if not math.isnan(s.log_mass)), key=lambda s: -s.log_mass)

    def weigh(self) -> list[Basin]:
        """Runs on in basins that are close in mass. Returns the rivals of the heaviest."""
        scouts = self._distinct(self.basins)[:_MOST_FINALISTS]
        for sweeps in _ROUNDS:
            if len(scouts) > 1:
                scouts = self._distinct(self._prolong(scouts, sweeps)) or scouts[:1]
                floor = scouts[0].log_mass - self.surveyor.tolerance
                scouts = [scout for scout in scouts if scout.log_mass >= floor]
        self.basins, best = scouts, scouts[0].basin
        return [
            basin
            for basin in (scout.basin for scout in scouts[1:])
            if self.surveyor.lasting_gaps(best, basin).any()
            and basin.log_mass + math.hypot(basin.error, best.error)
            > best.log_mass + math.log(REAL_SHARE)
        ]

    def _serves(self, scout: Scout | None) -> bool:
        """Whether the chain may as well start as this scout did."""
        if scout is None:
            return False
        best = self.basins[0]
        if self.chain.number:
            return scout.log_mass >= best.log_mass - self.surveyor.tolerance
        return scout is best or self.surveyor.are_one(scout.basin, best.basin)

    def _move(self) -> list[Notice]:
        best = self.basins[0]
        if np.isnan(self.given).all() and not self.chain.number:
            self.engine.starter.place(
                self.chain.memory, self.landscape.cells, best.basin.states[-1]
            )
            return []
        scout = next(filter(self._serves, self.faithful), None)
        if scout is None and not self.chain.number:
            scout = self._send(np.where(np.isnan(self.given), best.basin.states[-1], self.given))
        if scout is not None and self._serves(scout):
            scout.lead(self.chain)
        elif self.own and not self.chain.number:
            return self._blame_inits(self.own, best)
        return []

    def _blame_inits(self, own: Scout, best: Scout) -> list[Notice]:
        """Only if the chain is still in a far lighter basin after a longer run."""
        surveyor = self.surveyor
        for sweeps in _ROUNDS:
            if own.log_mass > best.log_mass + math.log(REAL_SHARE):
                return []
            if len(self._prolong([own, best], sweeps)) < 2 or surveyor.are_one(
                own.basin, best.basin
            ):
                return []
        gaps = surveyor.lasting_gaps(own.basin, best.basin)
        far = own.log_mass + 2 * math.hypot(own.basin.error, best.basin.error) < (
            best.log_mass + math.log(REAL_SHARE)
        )
        if not far or not gaps.any() or surveyor.are_relabellings(own.basin, best.basin):
            return []
        return [poor_inits(self.landscape, own.basin, best.basin, gaps)]

    def run(self) -> list[Notice]:
        self.own = self._settled(Scout(self.chain, None, self.surveyor))
        if self.own and math.isnan(self.own.log_mass):
            return []
        self._file(self.own)
        self.explore()
        if not self.basins:
            return []
        rivals = [] if self.chain.number else self.weigh()
        best = self.basins[0].basin
        notices = [] if self._serves(self.own) else self._move()
        if rivals and not notices:
            gaps = self.surveyor.lasting_gaps(best, rivals[0])
            notices.append(other_modes(self.landscape, best, rivals, gaps))
        return notices


def _sweep_cost(engine: Engine) -> float:
    work = sum(operations(update.usual_steps or update.steps) for update in engine.updates)
    calls = [step for step in engine.factors.definitions if isinstance(step, Call)]
    solves = any(isinstance(arg, list) for call in calls for arg in call.args)
    return work * (_SOLVER_STEPS if solves else 1)


def has_one_mode(engine: Engine) -> bool:
    """True only where that is proved, or where one exact draw makes the start immaterial."""
    updates, free = [u for u in engine.updates if len(u.cells)], engine.roles.free
    if len(updates) == 1 and not engine.roles.summed and updates[0].sampler.startswith(_EXACT):
        return True
    if any(plate.distribution.discrete for plate in free):
        return False
    return is_log_concave(engine.factors.around(cells_of(free)))


def find_best_basin(chain: Chain, rng: np.random.Generator) -> list[Notice]:
    """May move a chain that has not yet run. Returns warnings about other basins."""
    engine = chain.engine
    # Across a cut no joint density says which basin is the heavier.
    if not engine.updates or engine.roles.simulated or len(engine.graph.cuts):
        return []
    if (cost := _sweep_cost(engine)) > DEAREST_SWEEP or has_one_mode(engine):
        return []
    with np.errstate(all="ignore"):
        return _Search(chain, cost, rng).run()
