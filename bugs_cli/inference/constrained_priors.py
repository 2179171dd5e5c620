"""Drawing from a prior with bounds or constraints: what to draw, and the weight of each draw."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bugs_cli.graph.forward_draws import can_draw
from bugs_cli.graph.plates import Plate
from bugs_cli.graph.terms import density_terms, mass_terms
from bugs_cli.inference.requirements import flat_width
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.expressions import cell, select
from bugs_cli.jit.ir.programs import Definition, Kernel, accumulate
from bugs_cli.jit.traced import flatten, node_of, read
from bugs_cli.library.distributions.continuous import Uniform
from bugs_cli.posterior.logic import Logic

HINT = "write T(,) to truncate a distribution, or sort() to put parameters in order"


def has_mass(plate: Plate) -> bool:
    """Whether the probability between the plate's bounds can be computed."""
    return can_draw(plate) and plate.distribution.has("log_cdf")


def unbounded(plate: Plate) -> Plate:
    return replace(plate, lower=None, upper=None, bounding="")


def as_drawn(plate: Plate) -> Plate:
    """The plate without any bounds that it cannot be drawn within. `log_weight` tests those."""
    if flat_width(plate) is not None:
        return replace(unbounded(plate), distribution=Uniform(), params=(plate.lower, plate.upper))
    tested = plate.is_censored and not has_mass(plate)
    return unbounded(plate) if tested else plate


def log_weight(logic: Logic, conditions: Sequence[Plate], total: np.ndarray) -> list[Definition]:
    """Sets `total` to the log probability that the conditions hold, given a draw `as_drawn`."""
    arena, kernels = logic.arena, []
    with arena.aside() as helpers:
        for plate in conditions:
            if plate.observed:
                kernels += [term.kernel for term in density_terms(arena, plate)]
            elif has_mass(plate):
                kernels += [term.kernel for term in mass_terms(plate)]
            else:
                kernels.append(_inside(arena, plate))
    # The sums are not written out, which would take it for granted that nodes keep their bounds.
    return [*logic.expand(helpers), *(accumulate(k.rows, cell(total), k.value) for k in kernels)]


def _inside(arena: Arena, plate: Plate) -> Kernel:
    value, (lower, upper) = read(arena, plate.cells), plate.support()
    inside = flatten(node_of((value >= lower) & (value <= upper)), plate.cells.shape)
    return accumulate(plate.cells.size, cell(plate.heads[0]), select(inside, 0.0, -math.inf))
