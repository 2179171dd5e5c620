"""Collapsing (Liu 1994): integrating out conjugate gamma, beta and Dirichlet effects.

Given its effects a shape is tightly determined, above all if it is tiny, so the two mix slowly.
Without the effects the data have a negative binomial, beta-binomial or Dirichlet-multinomial form.
Conjugacy is found from the algebra of the data's terms, and not from their distributions' names.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.graph.terms import Term
from bugs_cli.jit import ops
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.definitions import Definitions, mark_reads, touching
from bugs_cli.jit.ir.expressions import ZERO, Node, cell
from bugs_cli.jit.ir.programs import Kernel, Program, accumulate
from bugs_cli.jit.routines import SUMMED_STREAM
from bugs_cli.jit.traced import Traced, Value, arena_of, node_of, write
from bugs_cli.library.distributions.continuous import Beta, Gamma
from bugs_cli.library.distributions.multivariate import Dirichlet
from bugs_cli.library.logs import log_rising
from bugs_cli.posterior.algebra.expansion import (
    CONSTANT,
    LOG_COMPLEMENTS,
    LOGS,
    Expander,
    X,
    basis_of,
)
from bugs_cli.posterior.factors import Conditional, Factors, not_reading, without_own, written_out
from bugs_cli.posterior.roles import cells_of

# The logs of the integrals. Each takes the prior's parameters, and then what the data add to them.


def _gamma(shape: Value, rate: Value, count: Value, exposure: Value) -> Value:
    rates = shape * ops.log1p(exposure / rate) + ops.xlogy(count, rate + exposure)
    return log_rising(shape, count) - rates


def _beta(a: Value, b: Value, successes: Value, failures: Value) -> Value:
    whole = log_rising(a + b, successes + failures)
    return log_rising(a, successes) + log_rising(b, failures) - whole


def _dirichlet(alpha: Value, counts: Value) -> Value:
    return ops.sum(log_rising(alpha, counts)) - log_rising(ops.sum(alpha), ops.sum(counts))


# The log of the integral, and for each basis the parameter that its coefficient adds to.
_FAMILIES: dict[type, tuple[Callable[..., Value], dict[Node, int]]] = {
    Gamma: (_gamma, dict.fromkeys(LOGS, 0) | {X: 1}),
    Beta: (_beta, dict.fromkeys(LOGS, 0) | dict.fromkeys(LOG_COMPLEMENTS, 1)),
    Dirichlet: (_dirichlet, dict.fromkeys(LOGS, 0)),
}


def _separated(
    conditional: Conditional, parameter_of: dict[Node, int]
) -> tuple[list[Term], list[tuple[int, Kernel]]] | None:
    """What is left of the terms without the effects, and what they add to each one's parameters."""
    own = conditional.moving
    expander = Expander(own, own, conditional.logic.intervals, by_steps=False)
    left, additions = [], []
    for term in conditional.terms:
        kernel = term.kernel
        parts, rest = expander(kernel.value)
        if rest is not ZERO:
            return None
        for (reference, powers), coefficient in parts.items():
            basis = basis_of(powers)
            if reference is None or reference.op != "cell" or basis not in parameter_of:
                return None
            added = -coefficient if basis is X else coefficient
            additions.append((parameter_of[basis], accumulate(kernel.rows, reference, added)))
        constant = kernel.with_values([expander.expand(kernel.value).parts.get(CONSTANT, ZERO)])
        if touching(constant, own).any():
            return None
        left += [term._replace(kernel=constant)] if constant.value is not ZERO else []
    return left, additions


def _totals(arena: Arena, cells: np.ndarray, additions: Sequence[Kernel]) -> Value:
    """For each of the cells, the sum of what the kernels would add to it."""
    order, fixed = np.argsort(cells, axis=None), np.zeros(cells.size)
    sums = None
    for kernel in additions:
        places = order[np.searchsorted(cells.ravel()[order], kernel.writes()[0])]
        if kernel.value.op == "const":
            fixed += np.bincount(places, kernel.column(kernel.value), cells.size)
        else:
            sums = arena.allocate(cells.size) if sums is None else sums
            arena.define(accumulate(kernel.rows, cell(sums[places]), kernel.value))
    varying = 0.0 if sums is None else Traced(cell(sums.reshape(cells.shape)), cells.shape, arena)
    return fixed.reshape(cells.shape) + varying


def has_unknown_shape(plate: Plate) -> bool:
    is_plain = type(plate.distribution) in _FAMILIES and not plate.bounding and any(plate.coded)
    return is_plain and arena_of(*plate.distribution.end_shapes(*plate.params)) is not None


def collapsed(
    factors: Factors, plate: Plate, free: Sequence[Plate]
) -> tuple[Factors, Program] | None:
    """The posterior without the plate, and the steps that draw it back, if only data lie below it.

    It is refused if the data read an unknown discrete node, since such nodes would then be coupled.
    """
    arena, logic = factors.arena, factors.logic
    own = arena.mask(plate.unknown_cells)
    others = without_own(factors.terms, own, "density")
    below = Factors(logic, others, factors.definitions).around(plate.unknown_cells.ravel())
    counts = cells_of(other for other in free if other.distribution.discrete)
    unknown = arena.mask(cells_of(free))
    if (
        below.changing
        or logic.parents(*plate.params)[plate.unknown_cells].any()
        or any(unknown[kernel.writes()[0]].any() for kernel in below.kernels)
        or mark_reads([*below.kernels, *below.definitions], arena.mask())[counts].any()
    ):
        return None
    log_integral, parameter_of = _FAMILIES[type(plate.distribution)]
    if (found := _separated(below, parameter_of)) is None:
        return None
    terms, additions = found
    is_vector = bool(plate.distribution.axes)
    cells = plate.unknown_cells if is_vector else plate.cells
    prior = [plate.params[0][:, plate.unknown]] if is_vector else plate.params
    with arena.aside() as helpers:
        added = [
            _totals(arena, cells, [kernel for place, kernel in additions if place == number])
            for number in range(len(prior))
        ]
        value = node_of(log_integral(*prior, *added))
    with arena.aside() as drawing:
        rng = ops.TracedDraws(arena, SUMMED_STREAM)
        params = map(sum, zip(prior, added, strict=True))
        write(arena, cells, plate.coded.from_logs(*plate.distribution.draw_logs(rng, *params)))
    integral = Term(accumulate(plate.count, cell(plate.heads), value), "density", plate)
    terms += written_out([integral], logic.inliner)
    terms += not_reading(others, own)
    earlier = factors.definitions.where(~logic.defined())
    definitions = Definitions([*logic.definitions.families, *earlier.families])
    definitions = definitions.followed_by(logic.expand(helpers))
    draw = definitions.followed_by(logic.expand(drawing)).upstream(arena.mask(cells)).program()
    return Factors(logic, terms, definitions), draw
