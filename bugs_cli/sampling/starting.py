"""New chains: possible values for their nodes, the basin with most mass, and ways to the others."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bugs_cli.files.archive import Damaged
from bugs_cli.files.values import Values
from bugs_cli.jit.blas import one_thread
from bugs_cli.posterior.smoothness import outside_the_joint
from bugs_cli.sampling import tuning
from bugs_cli.sampling.chain import Chain
from bugs_cli.sampling.engine import Engine
from bugs_cli.sampling.inits.from_user import unused
from bugs_cli.sampling.modes.rivals import Mirror, crossed_modes, other_modes
from bugs_cli.sampling.modes.search import Survey, find_best_basin
from bugs_cli.sampling.trials import try_other_plans

if TYPE_CHECKING:
    from bugs_cli.sampling.crossing.choosing import Route

_LABELLING_SWEEPS = 30, 90  # that are discarded, and that show a basin's labels


class _Started(NamedTuple):
    chain: Chain
    survey: Survey | None
    seed: np.random.SeedSequence


def _surveyed(chain: Chain, rng: np.random.Generator) -> Survey | None:
    """A window of counts that is too short can make false modes, so the search is then repeated."""
    while True:
        count, survey = len(chain.notices), find_best_basin(chain, rng)
        if survey is None or (not survey.has_rivals and len(chain.notices) == count):
            return survey
        watches = chain.engine.plan.watches
        if not any(watch.is_short_at(s.memory) for watch in watches for s in survey.scouts):
            return survey
        del chain.notices[count:]
        chain.widen_windows()


def _surveyed_above_cuts(chain: Chain, upper: Engine, rng: np.random.Generator) -> Survey | None:
    """A chain of the upper nodes alone is searched, and passes on its start and its warnings."""
    starter = chain.engine.starter  # both engines' starters have the same cells
    other = Chain(upper, np.random.SeedSequence(rng.integers(2**63)), chain.number)
    other.memory[starter.cells] = start = chain.memory[starter.cells]
    other.memory[upper.starter.requested] = chain.memory[starter.requested]
    survey = _surveyed(other, rng)
    if starter.place(chain.memory, starter.cells, other.memory[starter.cells]) == -np.inf:
        chain.memory[starter.cells] = start  # the nodes below the cuts are impossible there
    chain.notices += other.notices
    return survey


def _searched(engine: Engine, inits: Values, seed: np.random.SeedSequence, number: int) -> _Started:
    engine.compile()
    chain, rng = Chain(engine, seed, number), np.random.default_rng(seed)
    with engine.watch.starting(chain.memory):
        moved = engine.starter.start(chain.memory, inits, rng)
    chain.notices += [*unused(engine.graph, inits), *moved]
    upper = engine.above_cuts
    survey = _surveyed_above_cuts(chain, upper, rng) if upper else _surveyed(chain, rng)
    engine.watch.clear(chain.memory)
    chain.watch_windows()
    chain.review = try_other_plans
    return _Started(chain, survey, seed)


def _warn_of_rivals(chain: Chain, survey: Survey) -> None:
    notice = other_modes(survey.surveyor, survey.basins)
    if survey.is_mirrored:
        signs = [reflection.places for reflection in survey.reflections]
        chain.mirror = Mirror(notice, survey.surveyor.landscape.cells, survey.basins, signs)
    else:
        chain.notices.append(notice)


def _is_periodic(engine: Engine, survey: Survey | None) -> bool:
    """A periodic function makes more basins than a search can weigh, so some are passed over."""
    return bool(survey and survey.is_wavy and engine.costs.sweep <= tuning.LADDER_PERIODIC_SWEEP)


def _route(
    engine: Engine, survey: Survey | None, rivalry: Survey | None, may_cross: bool
) -> Route | None:
    is_tempered = engine.sampler == "tempered" and bool(engine.plan.updates)
    if not (is_tempered or (may_cross and (rivalry or _is_periodic(engine, survey)))):
        return None
    if engine.above_cuts or outside_the_joint(engine.factors)[engine.plan.sweep.cells].any():
        return None
    from bugs_cli.sampling.crossing.choosing import Route, route_for, with_ways_back

    route = route_for(rivalry, is_tempered) if rivalry else Route([], {}, needs_trips=is_tempered)
    return route and with_ways_back(route, survey)


def _keep_to_the_labels(chain: Chain, own: Survey, first: Survey) -> None:
    """Jumps lead only from the labellings that they were fitted to."""
    surveyor, landscape, scout = own.surveyor, own.surveyor.landscape, own.start
    with np.errstate(all="ignore"):
        if scout is None or not scout.watch(*_LABELLING_SWEEPS):
            return
        if not all(surveyor.gaps(scout.basin, basin).any() for basin in first.basins):
            return
        basin = next((b for b in first.basins if surveyor.are_relabellings(scout.basin, b)), None)
        if basin is None:
            return
        is_held = surveyor.gaps(scout.basin, basin)[landscape.given].any()
    state = np.where(landscape.given, chain.memory[landscape.cells], basin.states[-1])
    if is_held or landscape.log_density(state) == -np.inf:
        _warn_of_rivals(chain, first)
    else:
        landscape.starter.place(chain.memory, landscape.cells, state)


def _connect(started: Sequence[_Started], may_cross: bool) -> None:
    """Give every chain the ways between the modes that the first has found, or warn of those."""
    leader, first, _ = started[0]
    rivalry = first if first and first.has_rivals else None
    route = _route(leader.engine, first, rivalry, may_cross)
    if route is None:
        if rivalry:
            _warn_of_rivals(leader, rivalry)
        return
    if rivalry:
        leader.notices.append(crossed_modes(rivalry.surveyor, rivalry.basins, route.method))
    for chain, own, seed in started:
        if own and rivalry and not (route.needs_trips or rivalry.is_mirrored):
            _keep_to_the_labels(chain, own, rivalry)
        chain.crossing = route.crossing(chain, seed)
        chain.crossing.prepare(chain.engine)


@one_thread
def start_chains(
    engine: Engine, inits: Sequence[Values], seeds: Sequence[np.random.SeedSequence]
) -> list[Chain]:
    """The chains of a run."""
    started = [_searched(engine, *pair, n) for n, pair in enumerate(zip(inits, seeds, strict=True))]
    _connect(started, may_cross=True)
    return [each.chain for each in started]


@one_thread
def start_chain(
    engine: Engine, inits: Values, seed: np.random.SeedSequence, number: int = 0
) -> Chain:
    """A chain by itself, which stays in its mode unless tempering was asked for."""
    started = _searched(engine, inits, seed, number)
    _connect([started], may_cross=False)
    return started.chain


@one_thread
def resume_chain(engine: Engine, snapshot: dict[str, np.ndarray], number: int) -> Chain:
    """From the snapshots of a chain and of its crossing, in one."""
    chain = Chain.restored(engine, snapshot, number)
    chain.review = try_other_plans
    if "borders" in snapshot:
        from bugs_cli.sampling.crossing.moves import Crossing

        chain.crossing = Crossing.restored(chain.engine, chain.memory, snapshot)
        if chain.crossing is None:
            raise Damaged("its moves between modes do not fit its model")
        chain.crossing.prepare(chain.engine)
    return chain
