"""How a run's chains cross between modes: by jumps where they suffice, else by tempering."""

from __future__ import annotations

from collections import ChainMap
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from bugs_cli.errors import BugsError
from bugs_cli.jit.grouping import join
from bugs_cli.sampling import tuning
from bugs_cli.sampling.chain import Chain
from bugs_cli.sampling.crossing.jump_fitting import JumpFitter
from bugs_cli.sampling.crossing.jumps import Jump, Jumps
from bugs_cli.sampling.crossing.ladder import Ladder
from bugs_cli.sampling.crossing.moves import Border, Crossing
from bugs_cli.sampling.modes.basins import Basin
from bugs_cli.sampling.modes.search import Survey


class Route(NamedTuple):
    """What all the chains of a run share."""

    jumps: list[Jump]
    borders: dict[int, Border]
    is_tempered: bool = True
    needs_trips: bool = True  # else tempering is only a precaution against modes not yet found

    @property
    def method(self) -> str:
        return " and ".join(["jumps"] * bool(self.jumps) + ["tempering"] * self.is_tempered)

    def crossing(self, chain: Chain, seed: np.random.SeedSequence) -> Crossing:
        ladder = Ladder(chain.engine, chain.memory, seed) if self.is_tempered else None
        return Crossing(
            Jumps.of(self.jumps) if self.jumps else None, ladder, self.borders, self.needs_trips
        )


def _border(survey: Survey, rival: Basin) -> tuple[int, Border]:
    """In the sampled cell that best tells the rival from the best basin."""
    best, cells = survey.scouts[0], survey.surveyor.landscape.cells
    gaps = np.abs(best.basin.mean - rival.mean) / (best.basin.sd + rival.sd)
    place = np.where(np.isin(cells, best.engine.plan.sweep.cells), gaps, -1).argmax()
    low, high = sorted((basin.states[:, place] for basin in (best.basin, rival)), key=np.mean)
    return int(cells[place]), Border(float(low.max() + high.min()) / 2)


def _light_borders(survey: Survey, light: Basin) -> dict[int, Border]:
    """One that parts it from all the heavy basins, if a sampled cell does."""
    cells, engine = survey.surveyor.landscape.cells, survey.scouts[0].engine
    heavy = np.concatenate([basin.points for basin in (*survey.basins, *survey.unweighed)])
    gaps = np.array([heavy.min(0) - light.points.max(0), light.points.min(0) - heavy.max(0)])
    clearances = np.isin(cells, engine.plan.sweep.cells) * gaps / (light.sd + survey.basins[0].sd)
    side, place = np.unravel_index(clearances.argmax(), gaps.shape)
    if not clearances[side, place] > 0:
        return {}
    # The heavy basins' tails may reach further than short runs show, so it lies in the light one.
    return {int(cells[place]): Border(float(np.median(light.states[:, place])), int(side))}


def _fitted(survey: Survey) -> tuple[list[Jump], list[Basin], bool]:
    """The jumps, the rivals that they do not reach, and whether the modes seem to be all known."""
    best, *rivals = survey.scouts
    with np.errstate(all="ignore"), suppress(BugsError, np.linalg.LinAlgError):
        fitter = JumpFitter(best)
        fitter.add_reflections(survey.reflections)
        fitter.add_single_signs()
        signs = len(fitter.jumps)
        apart = [rival.basin for rival in rivals if not fitter.join(rival)]
        is_known = len(fitter.jumps) - signs <= tuning.JUMP_MOST_FITTED
        if len(fitter.jumps) <= tuning.JUMP_MOST:
            is_known = is_known and all(fitter.reach(basin.states) for basin in survey.unweighed)
            return fitter.jumps, apart, is_known
    return [], survey.basins[1:], False


def _differ_only_in_labels(survey: Survey) -> bool:
    """The sign of a latent factor is a label, if the posterior is exactly the same either way."""
    if not survey.is_mirrored or not all(each.is_exact for each in survey.reflections):
        return False
    best, *rivals = survey.basins
    signs = join(each.places for each in survey.reflections)
    return not any(np.delete(survey.surveyor.gaps(best, rival), signs).any() for rival in rivals)


def with_ways_back(route: Route, survey: Survey | None) -> Route:
    """A ladder can carry a chain from a narrow basin to a wide and lighter one, and leave it there.

    So each such basin gets a jump of its own, or else a border beyond which draws are counted.
    """
    if not (route.is_tempered and survey and survey.lighter):
        return route
    jumps, cut_off = route.jumps, survey.lighter
    with np.errstate(all="ignore"), suppress(BugsError, np.linalg.LinAlgError):
        fitter = JumpFitter(survey.scouts[0])
        fitter.jumps += jumps
        cut_off, jumps = [scout for scout in cut_off if not fitter.join(scout)], fitter.jumps
    borders = dict(ChainMap(*(_light_borders(survey, scout.basin) for scout in cut_off)))
    return route._replace(jumps=jumps, borders=borders | route.borders)


def route_for(survey: Survey, is_asked_to_temper: bool) -> Route | None:
    """None if there is no need, or if jumps do not suffice and tempering is not worth its cost."""
    if not is_asked_to_temper and _differ_only_in_labels(survey):
        return None
    jumps, apart, is_known = _fitted(survey)
    cost = survey.scouts[0].engine.costs.sweep
    if jumps and is_known and not (apart or is_asked_to_temper):
        return Route(jumps, {}, cost <= tuning.LADDER_CHEAP_SWEEP, needs_trips=False)
    if is_asked_to_temper or cost <= tuning.LADDER_COSTLIEST_SWEEP:
        return Route(jumps, dict(_border(survey, rival) for rival in apart))
    return None
