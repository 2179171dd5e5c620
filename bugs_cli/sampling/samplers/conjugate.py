"""Gibbs sampling (Geman and Geman 1984) from conjugate conditionals.

There is no table of priors and likelihoods. The log conditional is expanded into functions of the
node, such as x and log(x), times coefficients. If those functions are the sufficient statistics of
a standard family, then the coefficients are its natural parameters.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from bugs_cli.graph.plates import CodedEnds, Plate
from bugs_cli.jit import ops
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.expressions import Node, cell
from bugs_cli.jit.ir.schedule import schedule
from bugs_cli.jit.passes.streamline import with_sums_by_lines
from bugs_cli.jit.routines import MAIN_STREAM
from bugs_cli.jit.traced import Value, flatten, node_of, wrap
from bugs_cli.library.distributions.base import Distribution
from bugs_cli.library.distributions.continuous import Beta, Gamma
from bugs_cli.library.distributions.multivariate import Dirichlet, Wishart
from bugs_cli.posterior.algebra.expansion import LOG_COMPLEMENTS, LOGS, STEP, X
from bugs_cli.posterior.algebra.sufficient_statistics import Statistics
from bugs_cli.posterior.factors import Conditional, Factors
from bugs_cli.posterior.supports import Support
from bugs_cli.sampling.samplers.batched import Batch
from bugs_cli.sampling.updates import Update, commit

SQUARE = STEP * STEP
# Draws stay off the ends of the support, where logarithms are infinite.
_TINY, _NEARLY_ONE = 1e-300, 1 - 2**-53
_LEAST_SHAPE = 2.0**-54  # a smaller one is lost when 1 is taken from it
# Gives the coefficient, in the log conditional, of one function of the node.
Coefficients = Callable[..., Value]
# Makes a draw from random numbers, those coefficients and the present value.
Draw = Callable[[ops.Draws, Coefficients, Value], Value]


def _shape(of: Coefficients, logs: tuple[Node, Node]) -> Value:
    return of(logs[0]) + of(logs[1]) + 1


def _draw(distribution: Distribution, coded: CodedEnds, rng: ops.Draws, *params: Value) -> Value:
    if not any(coded):
        return ops.maximum(distribution.draw(rng, *params), _TINY)
    count = len(distribution.end_shapes(*params))
    shapes = (ops.where(ops.equal(shape, 0), _LEAST_SHAPE, shape) for shape in params[:count])
    return coded.from_logs(*distribution.draw_logs(rng, *shapes, *params[count:]))


def _normal(coded: CodedEnds, rng: ops.Draws, of: Coefficients, now: Value) -> Value:
    sd = 1 / ops.sqrt(-2 * of(SQUARE))
    return now + sd * (of(STEP) * sd + rng.normal(now.shape))


def _gamma(coded: CodedEnds, rng: ops.Draws, of: Coefficients, now: Value) -> Value:
    return _draw(Gamma(), coded, rng, _shape(of, LOGS), -of(X))


def _beta(coded: CodedEnds, rng: ops.Draws, of: Coefficients, now: Value) -> Value:
    value = _draw(Beta(), coded, rng, _shape(of, LOGS), _shape(of, LOG_COMPLEMENTS))
    return ops.minimum(value, _NEARLY_ONE)


def _dirichlet(coded: CodedEnds, rng: ops.Draws, of: Coefficients, now: Value) -> Value:
    return _draw(Dirichlet(), coded, rng, _shape(of, LOGS))


def _needs_no_logs(conditional: Conditional, coded: CodedEnds) -> bool:
    """Whether the shapes are so large that gamma draws do not underflow.

    Those of the prior are, if it needs no codes, and a probability cannot make them smaller.
    """
    own = conditional.arena.mask(conditional.cells)
    plates = (term.plate for term in conditional.terms)
    return not any(coded) and all(p.distribution.discrete or own[p.heads].any() for p in plates)


def _plain_beta(rng: ops.Draws, of: Coefficients, now: Value) -> Value:
    this, other = (rng.gamma(_shape(of, logs)) for logs in (LOGS, LOG_COMPLEMENTS))
    return ops.minimum(ops.maximum(this / (this + other), _TINY), _NEARLY_ONE)


def _plain_dirichlet(rng: ops.Draws, of: Coefficients, now: Value) -> Value:
    weights = rng.gamma(_shape(of, LOGS))
    return ops.maximum(weights / ops.sum(weights)[..., None], _TINY)


# For each support, the family, its sufficient statistics, and how to draw from it.
_FAMILIES: dict[tuple[float, float], tuple[str, tuple[Node, ...], Callable[..., Value]]] = {
    (-math.inf, math.inf): ("normal", (STEP, SQUARE), _normal),
    (0.0, math.inf): ("gamma", (X, *LOGS), _gamma),
    (0.0, 1.0): ("beta", (*LOGS, *LOG_COMPLEMENTS), _beta),
}


def family_of(statistics: Statistics, support: Support) -> tuple[str, Draw] | None:
    if not support.discrete and (found := _FAMILIES.get(support.common_ends)) is not None:
        name, bases, draw = found
        if statistics.is_within(*bases):
            is_plain = draw is _beta and _needs_no_logs(statistics.conditional, support.coded)
            return name, _plain_beta if is_plain else partial(draw, support.coded)
    return None


def exact_update(statistics: Statistics, name: str, draw: Draw, cells: np.ndarray) -> Update:
    conditional = statistics.conditional
    arena, gathering = conditional.arena, statistics.gather()

    def of(basis: Node, some: np.ndarray = cells) -> Value:
        return wrap(statistics.coefficient(basis, some), some.shape, arena)

    with arena.aside() as definitions:
        rng = ops.TracedDraws(arena, MAIN_STREAM)
        value = draw(rng, of, wrap(cell(cells), cells.shape, arena))
    last = commit(cells.ravel(), flatten(node_of(value), cells.shape))
    # Statistics that are taken about the present values read logical nodes, which must be fresh.
    current = with_sums_by_lines(conditional.definitions).program()
    steps = [*current, *gathering, *schedule(definitions), last]
    return Update(f"conjugate {name}", cells.ravel(), steps, is_exact=True)


def conjugate_update(batch: Batch) -> Update | None:
    family = family_of(batch.statistics, batch.support)
    return family and exact_update(batch.statistics, *family, batch.cells)


def _log_determinants(conditional: Conditional, plate: Plate) -> np.ndarray:
    """The cells that hold the log determinants of the plate's matrices."""
    groups = [group for group in conditional.arena.groups if group.fact == "logdet"]
    heads, cells = join(g.cells[:, 0] for g in groups), join(g.companions for g in groups)
    order = np.argsort(heads)
    return cells[order[np.searchsorted(heads[order], plate.heads)]]


def constrained_statistics(factors: Factors, plate: Plate) -> Statistics | None:
    """The statistics of a plate of simplexes or positive definite matrices, if it is conjugate."""
    constraint, cells = plate.distribution.constraint, plate.unknown_cells
    if (factors.logic.graph.cycles[plate.heads] >= 0).any():
        return None
    conditional = factors.around(cells.ravel())
    if constraint == "simplex":
        statistics = Statistics(conditional, by_steps=False)
        return statistics if statistics.is_within(*LOGS) else None
    if constraint == "positive definite" and cells.shape[1] > 1:
        companions = _log_determinants(conditional, plate)
        statistics = Statistics(conditional, by_steps=False, companions=companions)
        return statistics if statistics.is_within(X) else None
    return None


def constrained_update(factors: Factors, plate: Plate) -> Update | None:
    if (statistics := constrained_statistics(factors, plate)) is None:
        return None
    if plate.distribution.constraint == "simplex":
        is_plain = _needs_no_logs(statistics.conditional, plate.coded)
        draw = _plain_dirichlet if is_plain else partial(_dirichlet, plate.coded)
        return exact_update(statistics, "Dirichlet", draw, plate.unknown_cells)
    companions = _log_determinants(statistics.conditional, plate)

    def wishart(rng: ops.Draws, of: Coefficients, now: Value) -> Value:
        scale = -(of(X) + of(X, plate.cells.swapaxes(1, 2)))
        return Wishart().draw(rng, scale, 2 * of(X, companions) + now.shape[-1] + 1)

    return exact_update(statistics, "Wishart", wishart, plate.cells)
