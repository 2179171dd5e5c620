"""The normalising constant of a prior with bounds or constraints, which BUGS leaves out.

It is exact where the bounds and parameters are fixed, and otherwise a simple Monte Carlo mean.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bugs_cli.errors import BugsError, Notice
from bugs_cli.graph.meanings.assign import Meaning
from bugs_cli.graph.plates import Plate
from bugs_cli.graph.terms import density_values, log_mass
from bugs_cli.inference.constrained_priors import HINT, as_drawn, has_mass, log_weight, unbounded
from bugs_cli.inference.requirements import flat_width, with_fixed_inputs
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.definitions import Definitions
from bugs_cli.jit.routines import SIDE_STREAM
from bugs_cli.posterior.evaluate import Probe
from bugs_cli.posterior.forward import forward_draws
from bugs_cli.sampling.engine import Engine
from bugs_cli.wording import listed

_DRAWS, _MOST_DRAWS = 100_000, 3_200_000
_MOST_WORK = 2e8  # values drawn
_ENOUGH = 0.005  # a standard error


class PriorMass(NamedTuple):
    """The log of the integral of the prior as the model writes it."""

    log: float
    se: float
    notices: list[Notice]


def prior_mass(engine: Engine, rng: np.random.Generator) -> PriorMass:
    meanings = engine.graph.meanings
    widths = [flat_width(plate) for plate in engine.roles.free if not plate.distribution.proper]
    exact = sum(np.log(width).sum() for width in widths if width is not None)
    for plate in filter(None, map(with_fixed_inputs, meanings.plates(Meaning.HELD))):
        exact += sum(map(np.sum, density_values(plate, engine.arena.values[plate.cells])))
    rest = meanings.plates(Meaning.CONSTRAINT)
    for plate in meanings.plates(Meaning.BOUNDED):
        if not plate.distribution.proper:
            continue
        if (fixed := with_fixed_inputs(plate)) and has_mass(plate):
            exact += np.sum(log_mass(fixed))
        else:
            rest.append(plate)
    if not rest:
        return PriorMass(float(exact), 0.0, [])
    log_mean, se = _by_simulation(engine, rest, rng)
    moving = [plate for plate in rest if not plate.observed and not with_fixed_inputs(plate)]
    return PriorMass(float(exact + log_mean), se, [_as_a_whole(moving)] if moving else [])


def _as_a_whole(plates: list[Plate]) -> Notice:
    return Notice(
        f"the bounds on {listed(plate.variable.name for plate in plates)} are taken as a "
        "constraint on the whole prior, which is normalised as a whole",
        plates[0].statement.span,
        notes=("the distribution has unknown parents, and the constraint bears on them too",),
        hint="write T(,) to truncate the distribution; if the nodes are censored data, give "
        "them as NA in the data",
    )


def _by_simulation(
    engine: Engine, priors: list[Plate], rng: np.random.Generator
) -> tuple[float, float]:
    """The log probability that the bounds and constraints hold, and its standard error."""
    probe, work = _mass_in_a_draw(engine, priors, rng)
    failure = f"the prior cannot be normalised for {priors[0].first_node}, because"
    masses = np.empty(0)
    while True:
        fresh = probe(np.empty((max(len(masses), _DRAWS), 0)))[:, 0]
        if np.isnan(fresh).mean() > 0.01:
            message = f"{failure} the priors of its parents are too vague to draw from"
            raise BugsError(message, priors[0].statement.span, hint=HINT)
        masses = np.append(masses, np.where(np.isnan(fresh), -np.inf, fresh))
        log_mean, se = float(np.logaddexp.reduce(masses)) - math.log(len(masses)), math.inf
        if math.isfinite(log_mean):
            se = float(np.exp(masses - log_mean).std()) / math.sqrt(len(masses))
        if se <= _ENOUGH or len(masses) >= min(_MOST_DRAWS, _MOST_WORK / work):
            break
    if math.isinf(se):
        message = f"{failure} none of {len(masses):,} draws from it fell inside its bounds"
        raise BugsError(message, priors[0].statement.span, hint=HINT)
    return log_mean, se


def _mass_in_a_draw(
    engine: Engine, priors: list[Plate], rng: np.random.Generator
) -> tuple[Probe, int]:
    """Code for the log probability of the bounds given a draw of what they depend on."""
    graph, arena, logic = engine.graph, engine.arena, engine.factors.logic
    heads = join(plate.heads for plate in priors)
    above = graph.ancestors(heads) & ~arena.mask(heads)[: graph.size]
    unknown = [part for p in graph.plates if not p.observed for part in p.where(above[p.heads])]
    drawn = [
        unbounded(plate) if graph.meanings.of(plate) == Meaning.CENSORED else as_drawn(plate)
        for plate in (*unknown, *priors)
        if not plate.observed
    ]
    total = arena.allocate(1)
    added = [*forward_draws(logic, drawn, SIDE_STREAM), *log_weight(logic, priors, total)]
    program = Definitions.sorted([*logic.definitions, *added]).upstream(arena.mask(total)).program()
    return Probe(arena, program, join([]), total, rng), sum(plate.cells.size for plate in drawn)
