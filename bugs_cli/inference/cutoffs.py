"""Priors that are cut off with I(,), which BUGS leaves with a total probability below 1."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bugs_cli.errors import BugsError, Notice
from bugs_cli.graph.generating import can_draw
from bugs_cli.graph.plates import Plate
from bugs_cli.graph.terms import log_mass, mass_terms
from bugs_cli.inference.cases import is_censored_case
from bugs_cli.inference.probes import Probe, log_sum
from bugs_cli.inference.requirements import flat_width, with_fixed_inputs
from bugs_cli.inference.wording import first_node, listed
from bugs_cli.jit.grouping import join
from bugs_cli.jit.nodes import cell, select
from bugs_cli.jit.routines import SIDE_STREAM
from bugs_cli.jit.steps import Kernel, accumulate
from bugs_cli.jit.traced import flatten, node_of, read
from bugs_cli.sampling.engine import Engine
from bugs_cli.sampling.recording import forward_draws

_DRAWS = 100_000


class PriorMass(NamedTuple):
    """The log of the integral of the prior as the model writes it."""

    log: float
    se: float
    notices: list[Notice]


def cut_off_priors(engine: Engine) -> list[Plate]:
    return [
        plate
        for plate in (*engine.roles.free, *engine.roles.integrated)
        if plate.bounding == "censored" and plate.distribution.proper
        if plate.statement.bounds and plate.statement.bounds.kind == "I"
        if not is_censored_case(engine.graph, plate)
    ]


def prior_mass(engine: Engine, rng: np.random.Generator) -> PriorMass:
    widths = [flat_width(plate) for plate in engine.roles.free if not plate.distribution.proper]
    exact = sum(np.log(width).sum() for width in widths if width is not None)
    rest = []
    for plate in cut_off_priors(engine):
        if (fixed := with_fixed_inputs(plate)) and plate.distribution.has("log_cdf"):
            exact += np.sum(log_mass(fixed))
        else:
            rest.append(plate)
    if not rest:
        return PriorMass(float(exact), 0.0, [])
    masses = _masses_in_prior_draws(engine, rest, rng)
    if not np.isfinite(masses).any():
        raise BugsError(
            f"the prior of {first_node(rest[0])} cannot be normalised, because none of "
            f"{_DRAWS:,} draws from it fell inside its bounds",
            rest[0].statement.span,
        )
    log_mean = log_sum(masses) - math.log(_DRAWS)
    se = np.exp(masses - log_mean).std() / math.sqrt(_DRAWS)
    moving = [plate for plate in rest if not with_fixed_inputs(plate)]
    return PriorMass(float(exact + log_mean), float(se), [_as_a_whole(moving)] if moving else [])


def _as_a_whole(plates: list[Plate]) -> Notice:
    return Notice(
        f"I(,) on {listed(plate.variable.name for plate in plates)} is taken as a constraint on "
        "the whole prior, which is normalised as a whole",
        plates[0].statement.span,
        notes=("the distribution has unknown parents, and the constraint bears on them too",),
        hint="write T(,) to truncate the distribution, or C(,) if the nodes are censored data",
    )


def _masses_in_prior_draws(
    engine: Engine, priors: list[Plate], rng: np.random.Generator
) -> np.ndarray:
    """The log probability of the bounds, given each of many draws of what they depend on."""
    graph, tape, logic = engine.graph, engine.tape, engine.factors.logic
    heads = join(plate.heads for plate in priors)
    above, bounded = graph.ancestors(heads), tape.mask(heads)
    drawn = [
        part if part.bounding == "truncated" else _unbounded(part)
        for plate in engine.roles.unknown
        for part in plate.where(above[plate.heads] & ~bounded[plate.heads])
    ]
    total, kernels = tape.allocate(1), []
    with tape.aside() as helpers:
        for plate in priors:
            weighed = can_draw(plate) and plate.distribution.has("log_cdf")
            drawn.append(plate if weighed else _unbounded(plate))
            kernels += (
                [t.kernel for t in mass_terms(plate)] if weighed else [_inside(engine, plate)]
            )
    sums = [accumulate(kernel.rows, cell(total), kernel.value) for kernel in kernels]
    every = logic.complete([*forward_draws(logic, drawn, SIDE_STREAM), *helpers, *sums])
    program = every.upstream(tape.mask(total)).program()
    masses = Probe(tape, program, join([]), total, rng)(np.empty((_DRAWS, 0)))[:, 0]
    if np.isnan(masses).mean() > 0.01:
        raise BugsError(
            f"the prior of {first_node(priors[0])} cannot be normalised, because the priors of "
            "its parents are too vague to draw from",
            priors[0].statement.span,
            hint="write T(,) in place of I(,) to truncate the distribution",
        )
    return np.where(np.isnan(masses), -np.inf, masses)


def _unbounded(plate: Plate) -> Plate:
    return replace(plate, lower=None, upper=None, bounding="")


def _inside(engine: Engine, plate: Plate) -> Kernel:
    value, (lower, upper) = read(engine.tape, plate.cells), plate.support()
    inside = flatten(node_of((value >= lower) & (value <= upper)), plate.cells.shape)
    return accumulate(plate.cells.size, cell(plate.heads[0]), select(inside, 0.0, -math.inf))
