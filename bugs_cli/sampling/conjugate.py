"""Exact draws, where a block's statistics are those of a standard distribution."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.jit import ops
from bugs_cli.jit.grouping import join
from bugs_cli.jit.nodes import Node, apply, cell
from bugs_cli.jit.routines import MAIN_STREAM
from bugs_cli.jit.schedule import schedule
from bugs_cli.jit.streamline import with_sums_by_lines
from bugs_cli.jit.traced import Value, flatten, node_of, wrap
from bugs_cli.library.distributions.continuous import Beta
from bugs_cli.library.distributions.multivariate import Dirichlet, Wishart
from bugs_cli.sampling.expansion import STEP, X
from bugs_cli.sampling.factors import Conditional, Factors
from bugs_cli.sampling.statistics import Statistics
from bugs_cli.sampling.supports import Support
from bugs_cli.sampling.updates import Update, commit

LOG, LOG_COMPLEMENT, SQUARE = apply("log", X), apply("log", 1 - X), STEP * STEP
# Draws stay off the ends of the support, where logarithms are infinite.
_TINY, _NEARLY_ONE = 1e-300, 1 - 2**-53
Coefficients = Callable[..., Value]
Recipe = Callable[[ops.Draws, Coefficients, Value], Value]


def _normal(rng: ops.Draws, of: Coefficients, now: Value) -> Value:
    sd = 1 / ops.sqrt(-2 * of(SQUARE))
    return now + sd * (of(STEP) * sd + rng.normal(now.shape))


def _gamma(rng: ops.Draws, of: Coefficients, now: Value) -> Value:
    return ops.maximum(rng.gamma(of(LOG) + 1) / -of(X), _TINY)


def _beta(rng: ops.Draws, of: Coefficients, now: Value) -> Value:
    value = Beta().draw(rng, of(LOG) + 1, of(LOG_COMPLEMENT) + 1)
    return ops.minimum(ops.maximum(value, _TINY), _NEARLY_ONE)


def _dirichlet(rng: ops.Draws, of: Coefficients, now: Value) -> Value:
    return ops.maximum(Dirichlet().draw(rng, of(LOG) + 1), _TINY)


_SCALARS: dict[tuple[float, float], tuple[str, tuple[Node, ...], Recipe]] = {
    (-math.inf, math.inf): ("normal", (STEP, SQUARE), _normal),
    (0.0, math.inf): ("gamma", (X, LOG), _gamma),
    (0.0, 1.0): ("beta", (LOG, LOG_COMPLEMENT), _beta),
}


def family_of(statistics: Statistics, support: Support) -> tuple[str, Recipe] | None:
    if not support.discrete and (found := _SCALARS.get(support.common_ends)) is not None:
        name, bases, recipe = found
        return (name, recipe) if statistics.is_within(*bases) else None
    return None


def exact_update(statistics: Statistics, name: str, recipe: Recipe, cells: np.ndarray) -> Update:
    conditional = statistics.conditional
    tape, gathering = conditional.tape, statistics.gather()

    def of(basis: Node, some: np.ndarray = cells) -> Value:
        return wrap(statistics.coefficient(basis, some), some.shape, tape)

    with tape.aside() as definitions:
        rng = ops.TracedDraws(tape, MAIN_STREAM)
        value = recipe(rng, of, wrap(cell(cells), cells.shape, tape))
    last = commit(cells.ravel(), flatten(node_of(value), cells.shape))
    # Coefficients that are taken about the present values need what is computed from those.
    current = with_sums_by_lines(conditional.definitions).program()
    steps = [*current, *gathering, *schedule(definitions), last]
    return Update(f"conjugate {name}", cells.ravel(), steps)


def _companions(conditional: Conditional, plate: Plate) -> np.ndarray:
    """The cells that hold the log determinants of the plate's matrices."""
    groups = [group for group in conditional.tape.groups if group.fact == "logdet"]
    heads, cells = join(g.cells[:, 0] for g in groups), join(g.companions for g in groups)
    order = np.argsort(heads)
    return cells[order[np.searchsorted(heads[order], plate.heads)]]


def constrained_statistics(factors: Factors, plate: Plate) -> Statistics | None:
    """For simplexes and positive definite matrices, if they are conjugate."""
    constraint, cells = plate.distribution.constraint, plate.unknown_cells
    if (factors.logic.graph.cycles[plate.heads] >= 0).any():
        return None
    conditional = factors.around(cells.ravel())
    if constraint == "simplex":
        statistics = Statistics(conditional, by_steps=False)
        return statistics if statistics.is_within(LOG) else None
    if constraint == "positive definite" and cells.shape[1] > 1:
        companions = _companions(conditional, plate)
        statistics = Statistics(conditional, by_steps=False, companions=companions)
        return statistics if statistics.is_within(X) else None
    return None


def constrained_update(factors: Factors, plate: Plate) -> Update | None:
    if (statistics := constrained_statistics(factors, plate)) is None:
        return None
    if plate.distribution.constraint == "simplex":
        return exact_update(statistics, "Dirichlet", _dirichlet, plate.unknown_cells)
    companions = _companions(statistics.conditional, plate)

    def wishart(rng: ops.Draws, of: Coefficients, now: Value) -> Value:
        scale = -(of(X) + of(X, plate.cells.swapaxes(1, 2)))
        return Wishart().draw(rng, scale, 2 * of(X, companions) + now.shape[-1] + 1)

    return exact_update(statistics, "Wishart", wishart, plate.cells)
