"""A multi-start search, with basin hopping, for the basin in which a chain should start.

Basin hopping (Wales and Doye 1997) perturbs the best point so far and then optimises. Here the
optimiser is a scout, a short run of the chain's own samplers, which suits every kind of node. And
basins are ranked by their mass, not by the density at their mode.

The first scout is the chain itself, with the same random numbers. If no other finds a basin with
more mass, the chain starts as it would have without a search.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator
from heapq import nlargest
from itertools import islice
from typing import NamedTuple

import numpy as np

from bugs_cli.errors import Notice
from bugs_cli.sampling import tuning
from bugs_cli.sampling.chain import Chain
from bugs_cli.sampling.modes.basins import Basin, Surveyor
from bugs_cli.sampling.modes.dispersal import Dispersal
from bugs_cli.sampling.modes.hops import AxisScans, Reflection, SignFlips, swaps
from bugs_cli.sampling.modes.other_values import other_values
from bugs_cli.sampling.modes.rivals import poor_inits
from bugs_cli.sampling.modes.scouts import Scout
from bugs_cli.sampling.modes.terrain import Terrain
from bugs_cli.sampling.modes.weighing import (
    ROUNDS,
    are_mirrored,
    contenders,
    has_a_share,
    heaviest_first,
    is_rival,
    prolonged,
    weigh,
)

# The fruitless starts that end a search: in a linear model, in others, and once starts disagree.
_LINEAR_PATIENCE, _PATIENCE, _LONG_PATIENCE = 6, 16, 24
_CENTRAL_FITS, _MOST_PEAKS, _MOST_FROM_INITS, _MOST_WIDE = 3, 4, 4, 3


class Survey(NamedTuple):
    """What a chain's search has found. Only the first chain looks for rivals."""

    surveyor: Surveyor
    start: Scout | None  # in the basin that the chain's start leads to
    scouts: list[Scout]  # in the heaviest basin, and in each of its rivals
    unweighed: list[Basin]  # further ones that short runs gave a share of the mass
    lighter: list[Scout]  # in the widest basins that have less than such a share
    is_mirrored: bool  # all the rivals are mirror images of the heaviest
    reflections: list[Reflection]  # of the heaviest
    is_wavy: bool  # the density has many peaks along some axis, and a periodic function

    @property
    def has_rivals(self) -> bool:
        return len(self.scouts) > 1

    @property
    def basins(self) -> list[Basin]:
        return [scout.basin for scout in self.scouts]


class _Search:
    """`given` are the user's initial values, with NaN for the other cells.

    `strays` are memories that are thought to lie in other basins than the chain's own.
    """

    def __init__(
        self, chain: Chain, terrain: Terrain, rng: np.random.Generator, strays: list[np.ndarray]
    ) -> None:
        self.chain, self.terrain, self.effort = chain, terrain, terrain.effort
        self.landscape = landscape = terrain.landscape.of_chain(chain.memory, rng)
        self.start = chain.memory[landscape.cells]
        self.strays = [memory[landscape.cells] for memory in strays]
        self.given = np.where(landscape.given, self.start, math.nan)
        self.surveyor = Surveyor(landscape, terrain.kinds)
        self.dispersal = Dispersal(landscape, terrain.prospects, self.start)
        self.scans = AxisScans(self.dispersal, terrain.axes, terrain.periodic)
        self.streams = [np.random.SFC64(0) for _ in chain.streams]
        self.sweeps = 0
        self.patience = _LINEAR_PATIENCE if self.effort.is_linear else _PATIENCE
        self.patience += max(len(terrain.close_fit.shifts) - 2, 0)
        self.patience += len(self.strays)
        self.is_rugged = False  # whether two basins with a valley between them have been seen
        self.basins: list[Scout] = []  # a scout in each, the heaviest first
        self.unweighed: list[Basin] = []
        self.widest: list[Scout] = []  # of all the basins that have been seen, however light
        self.means: list[np.ndarray] = []  # of every scout's draws
        self.tried: set[tuple[int, float]] = set()  # values of lone discrete nodes, by their places
        self.own: Scout | None = None
        self.followed: Scout | None = None  # the one whose basin the chain starts in
        self.from_inits: list[Scout] = []  # those that began at the given values

    @property
    def left(self) -> float:
        spent = self.sweeps + self.effort.evaluation * self.landscape.evaluations
        if self.chain.number:
            return self.effort.later - spent
        return (self.effort.rugged if self.is_rugged else self.effort.usual) - spent

    def _scout(self, start: np.ndarray | None) -> Scout:
        return Scout(self.chain, start, self.surveyor, self.streams)

    def _send(self, start: np.ndarray | None) -> Scout | None:
        if start is None or self.landscape.log_density(start) == -math.inf:
            self.sweeps += tuning.SCOUT_WATCHED
            return None
        return self._settled(self._scout(start))

    def _settled(self, scout: Scout) -> Scout | None:
        """Run a scout, and run it on while its density is rising and may yet overtake the best."""
        known = self.basins[0].basin if self.basins else None
        best = known.log_mass if known else -math.inf
        for _ in range(3):
            self.sweeps += tuning.SCOUT_SETTLING + tuning.SCOUT_WATCHED
            if not scout.watch(tuning.SCOUT_SETTLING, tuning.SCOUT_WATCHED, known):
                return None
            if not (self._is_rising(scout) and scout.log_mass + 10 * scout.basin.rise > best):
                break
        return scout

    def _is_rising(self, scout: Scout) -> bool:
        return scout.basin.rise > self.surveyor.tolerance / 3

    def _add(self, scout: Scout | None) -> bool:
        """Keep the scout if it is of use. Returns whether it has found a new heaviest basin."""
        if scout is None or math.isnan(scout.log_mass):
            return False
        self.means.append(scout.basin.mean)
        if ((scout.start == self.given) | np.isnan(self.given)).all():
            self.from_inits = heaviest_first([*self.from_inits, scout])[:_MOST_FROM_INITS]
        for other in self.basins:
            if self.surveyor.are_the_same(scout.basin, other.basin):
                if scout.log_mass > other.log_mass + self.surveyor.tolerance / 3:
                    others = [s for s in self.basins if s is not other]
                    self.basins = heaviest_first([*others, scout])
                return False
        ranked = heaviest_first([*self.basins, scout])
        if len(ranked) > 1 and (scout is ranked[0] or not self._is_rising(scout)):
            self.patience, best = _LONG_PATIENCE, self.basins[0].basin
            self.is_rugged = self.is_rugged or self.surveyor.are_parted(scout.basin, best)
        self._keep_if_wide(scout)
        self.basins = contenders(self.surveyor, ranked)
        return scout is ranked[0]

    def _keep_if_wide(self, scout: Scout) -> None:
        if self._is_rising(scout) or self.chain.number:
            return
        if all(self.surveyor.gaps(scout.basin, other.basin).any() for other in self.widest):
            widths = {
                s: np.log(s.basin.sd[~self.landscape.discrete]).sum() for s in (*self.widest, scout)
            }
            self.widest = nlargest(_MOST_WIDE, widths, key=widths.__getitem__)

    def _lighter(self) -> list[Scout]:
        best = self.basins[0].basin
        found = dict.fromkeys([*self.widest, *self.basins[1:]])
        light = (scout for scout in found if not has_a_share(scout.basin, best))
        return [scout for scout in light if self.surveyor.are_parted(best, scout.basin)]

    def _peaks(self, scout: Scout, most: int) -> Iterator[np.ndarray]:
        affordable = int(0.3 * max(self.left, 0) / self.effort.evaluation)
        yield from islice(self.scans.of(scout.basin.states[-1], affordable), most)

    def _hops(self, flips: SignFlips) -> Iterator[np.ndarray]:
        """The kinds take turns, so that none uses up the budget before another is tried."""
        for best in self.basins[:1]:
            state, counted = best.basin.states[-1], self.terrain.kinds.counted
            kinds = deque([self._peaks(best, _MOST_PEAKS), flips.of(state)])
            kinds.append(swaps(self.landscape, state, counted))
            kinds.append(other_values(self.dispersal, self.terrain.close_fit, state, self.tried))
            while kinds:
                kind = kinds.popleft()
                if (start := next(kind, None)) is not None:
                    kinds.append(kind)
                    yield start

    def _fits(self) -> Iterator[np.ndarray]:
        yield from self.strays
        close_fit = self.terrain.close_fit
        for pulls in close_fit.shifts if self.basins else ():
            yield close_fit.start(self.dispersal, self.basins[0].basin.states[-1], pulls)
        if self.is_rugged and self.effort.is_linear:
            for level in close_fit.other_levels(self.means):
                best = self.basins[0].basin
                pulls = close_fit.pulls_to(level, best.points[-1])
                yield close_fit.start(self.dispersal, best.states[-1], pulls)
        # Given the scales of a linear model, its samplers find the one fit by themselves.
        if not self.effort.is_linear:
            yield from self.dispersal.central(self.start, _CENTRAL_FITS)

    def explore(self, flips: SignFlips) -> None:
        """Hops from the best basin so far come before new starts."""
        dispersal, hops, fits = self.dispersal, self._hops(flips), self._fits()
        turn = last_gain = 0
        while self.left > 0 and turn - last_gain < self.patience:
            start = next(hops, None)
            is_hop, turn = start is not None, turn + (start is None)
            if not is_hop and (start := next(fits, None)) is None:
                if self.basins and turn % 3 == 0:
                    start = dispersal.near(self.basins[0].basin.states[-1], turn % 2 == 1)
                else:
                    held = self.given if turn % 4 == 2 else np.full(len(self.start), math.nan)
                    start = dispersal.fresh(self.start, held, turn % 4 != 0)
            if self.scans.wavy.any():
                self.is_rugged, self.patience = True, _LONG_PATIENCE
            if self._add(scout := self._send(start)):
                hops, last_gain = self._hops(flips), turn
            elif scout and not is_hop and self.is_rugged and turn % 3 == 1:
                hops = self._peaks(scout, 1)

    def try_other_starts(self) -> None:
        """A later chain only tries random starts, so that it stays independent of the first."""
        while self.left > 0:
            self._add(self._send(self.dispersal.fresh(self.start, self.given, True)))

    def _image(self, flips: SignFlips, reflection: Reflection) -> Scout:
        """A large basin's mass is known only roughly, but its ratio to its image is known well."""
        best = self.basins[0].basin
        states = np.array([flips.negated(state, reflection.places) for state in best.states])
        scout = self._scout(states[-1])
        log_mass = best.log_mass + reflection.log_ratios.mean()
        scout.basin = self.surveyor.basin(states)._replace(log_mass=log_mass, error=best.error)
        return scout

    def _find_rivals(self) -> tuple[list[Scout], list[Reflection]]:
        flips = SignFlips(self.landscape, self.terrain.signs)
        self.explore(flips)
        if not self.basins:
            return [], []
        self.basins, rivals, self.unweighed = weigh(
            self.surveyor, self.basins, self.effort.finalists
        )
        reflections = flips.reflections(self.basins[0].basin.states)
        images = (self._image(flips, each) for each in reflections)
        images = (image for image in images if is_rival(self.surveyor, self.basins[0], image))
        return rivals or list(islice(images, 1)), reflections

    def _is_good_start(self, scout: Scout | None) -> bool:
        """Whether the chain may as well start as this scout did."""
        if scout is None or math.isnan(scout.log_mass):
            return False
        best = self.basins[0]
        if self.chain.number:
            return not self.surveyor.outweighs(best.basin, scout.basin)
        return scout is best or self.surveyor.are_the_same(scout.basin, best.basin)

    def _move(self) -> list[Notice]:
        best = self.basins[0]
        if np.isnan(self.given).all() and not self.chain.number:
            landscape = self.landscape
            landscape.starter.place(self.chain.memory, landscape.cells, best.basin.states[-1])
            self.followed = best
            return []
        scout = next(filter(self._is_good_start, self.from_inits), None)
        if scout is None and not self.chain.number:
            scout = self._send(np.where(np.isnan(self.given), best.basin.states[-1], self.given))
        if scout is not None and self._is_good_start(scout):
            scout.lead(self.chain)
            self.followed = scout
        elif self.own and not self.chain.number:
            return self._blame_inits(self.own, best)
        return []

    def _blame_inits(self, own: Scout, best: Scout) -> list[Notice]:
        """Warn of the initial values if they still lead to a far lighter basin in a longer run."""
        surveyor = self.surveyor
        for sweeps in ROUNDS:
            if has_a_share(own.basin, best.basin) or len(prolonged([own, best], sweeps)) < 2:
                return []
        pair = own.basin, best.basin
        if has_a_share(*pair) or surveyor.are_the_same(*pair) or surveyor.are_relabellings(*pair):
            return []
        gaps = surveyor.lasting_gaps(*pair)
        return [poor_inits(self.landscape, *pair, gaps)] if gaps.any() else []

    def run(self) -> Survey | None:
        self.own = self.followed = self._settled(self._scout(None))
        if self.own and math.isnan(self.own.log_mass):
            return None
        self._add(self.own)
        if self.chain.number:
            self.try_other_starts()
        rivals, reflections = ([], []) if self.chain.number else self._find_rivals()
        if not self.basins:
            return None
        if notices := [] if self._is_good_start(self.own) else self._move():
            self.chain.notices += notices
            return None
        scouts = [self.basins[0], *rivals]
        is_mirrored = are_mirrored(self.surveyor, scouts[0], rivals)
        is_wavy = bool(self.scans.wavy.any() and self.terrain.periodic.any())
        found = scouts, self.unweighed, self._lighter(), is_mirrored, reflections, is_wavy
        return Survey(self.surveyor, self.followed, *found)


def find_best_basin(chain: Chain, rng: np.random.Generator) -> Survey | None:
    """May move a chain that has not yet run, or give it a warning about its initial values."""
    engine, strays = chain.engine, []
    with np.errstate(all="ignore"):
        if engine.two_blocks:
            strays = engine.two_blocks.strays(chain.memory, not chain.number, rng)
            if not strays:
                return None
        return _Search(chain, engine.terrain, rng, strays).run() if engine.terrain else None
