"""Whitening of series of normal nodes whose means depend on earlier ones, as in a random walk.

Their prior has a sparse precision matrix Q, which may depend on other nodes in any way. With the
information I and the score that the warm-up learns, their conditional is about normal, with
precision Q + I = L D L'. The coordinates are the nodes standardised by it, as in a Kalman smoother.
The factor of a series is so thin that each gradient computes it afresh. Means that are not
linear are linearised about the usual values. Log-normal nodes are taken in logs, and others, such
as those of `dt`, as if they were normal. Any Q, I and score give a valid sampler.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, combinations_with_replacement
from typing import NamedTuple

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.jit import ops
from bugs_cli.jit.autodiff.adjoints import Adjoints
from bugs_cli.jit.autodiff.derivatives import gradient
from bugs_cli.jit.grouping import distinct, join
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.expressions import (
    ONE,
    ZERO,
    Node,
    apply,
    cell,
    cells_in,
    const,
    select,
    substitute,
    symbol,
    take,
)
from bugs_cli.jit.ir.programs import Kernel, accumulate, assign
from bugs_cli.jit.passes.affine import quadratic_part
from bugs_cli.jit.traced import Traced, Value, node_of, read
from bugs_cli.library.distributions.continuous import LogNormal, Normal
from bugs_cli.library.linalg.sparse import Pattern, minimum_degree, pattern_of
from bugs_cli.library.linalg.sparse_traced import STIFFENING, TracedFactors
from bugs_cli.posterior.logic import Logic
from bugs_cli.posterior.roles import cells_of
from bugs_cli.posterior.transforms.likelihood import Likelihood, gain_of
from bugs_cli.posterior.transforms.noncentre import LONGEST_CHAIN
from bugs_cli.posterior.transforms.unconstrain import Transform, rescaled

_SHORTEST = 9  # a shorter recursion is unrolled, and then costs little one node at a time
_MOST_LAGS = 13  # each pair of lags is a kernel, and the factor's cost grows as their square
_LARGEST = 1e50
_EXCESS = symbol("excess")


class _Steps(NamedTuple):
    """Nodes whose means have one form. `slopes` are its derivatives in the series' own nodes.

    In these expressions, a log-normal node's cell stands for its logarithm.
    """

    cells: np.ndarray
    mean: Node
    precision: Node
    pull: Node
    slopes: dict[Node, Node]
    is_linear: bool

    def at(self, point: np.ndarray, places: np.ndarray, node: Node) -> Node:
        """The node's value if the series had the values that the cells of `point` hold."""
        moved = {
            leaf: cell(np.where(places[leaf.array] < 0, leaf.array, point[places[leaf.array]]))
            for leaf in (cell(self.cells), *self.slopes)
        }
        (value,) = substitute([node], moved)
        # The map must exist even if that point is outside the mean's domain.
        return value if self.is_linear else select(apply("abs", value) < _LARGEST, value, 0)

    def residual(self, places: np.ndarray) -> list[tuple[np.ndarray, Node]]:
        """The places and coefficients of x - mean. A cell with no place gets the coefficient 0."""
        found = [(own := places[self.cells], ONE)]
        for leaf, slope in self.slopes.items():
            inside = places[leaf.array] >= 0
            found.append((np.where(inside, places[leaf.array], own), -slope * const(inside)))
        return found


def _is_lognormal(plate: Plate) -> bool:
    return type(plate.distribution) is LogNormal


def _pull(arena: Arena, plate: Plate) -> Node:
    """The slope of each log density on the real line, at _EXCESS below the mean."""
    excess = Traced(_EXCESS, (plate.count,), arena)
    if type(plate.distribution) in (Normal, LogNormal):
        return _EXCESS * node_of(plate.params[1])
    density = plate.distribution.log_density(excess, 0.0, *plate.params[1:])
    return -gradient(node_of(density), [_EXCESS])[_EXCESS]


def _steps_of(logic: Logic, plates: Sequence[Plate]) -> list[_Steps] | None:
    """None unless the plates can be whitened together, given nodes that come before them."""
    own, found = logic.arena.mask(cells_of(plates)), []
    in_logs = logic.arena.mask(cells_of(p for p in plates if _is_lognormal(p)))
    if len({*map(_is_lognormal, plates)}) > 1:
        return None
    for plate in plates:
        means = assign(plate.count, cell(plate.cells), node_of(plate.params[0]))
        for piece in logic.expand([means]):
            assert isinstance(piece, Kernel)
            leaves = [leaf for leaf in piece.leaves if own[leaf.array].any()]
            values = {x: select(const(in_logs[x.array]), apply("exp", x), x) for x in leaves}
            (mean,) = substitute([piece.value], values)
            is_linear = quadratic_part(mean, leaves) == []
            is_exact = is_linear and type(plate.distribution) in (Normal, LogNormal)
            # If short, any other series does better one node at a time, with its true means.
            if len(leaves) > _MOST_LAGS or not (is_exact or own.sum() > LONGEST_CHAIN):
                return None
            (cells,), order = piece.writes(), np.argsort(plate.cells)
            rows = order[np.searchsorted(plate.cells, cells, sorter=order)]
            precision, pull = take([node_of(plate.params[1]), _pull(logic.arena, plate)], rows)
            slopes = dict.fromkeys(leaves, ZERO) | gradient(mean, leaves)
            found.append(_Steps(cells, mean, precision, pull, slopes, is_linear))
    in_means = join(leaf.array for steps in found for leaf in cells_in(steps.mean))
    in_precisions = join(leaf.array for steps in found for leaf in cells_in(steps.precision))
    inputs = join([in_means[~own[in_means]], in_precisions])
    return found if _come_first(logic, inputs, plates) else None


def _come_first(logic: Logic, inputs: np.ndarray, plates: Sequence[Plate]) -> bool:
    """Whether the inputs have values before the plates do, though other variables come whole."""
    graph, read_by_map = logic.graph, logic.arena.mask(inputs)
    logic.definitions.upstream(read_by_map)
    # A discrete node may be summed out, and then has no value at all.
    if read_by_map[cells_of(p for p in graph.plates if p.distribution.discrete)].any():
        return False
    variables = {p.variable.name: p.variable.cells for p in graph.plates if not p.observed}
    others = (variables[name] for name in variables.keys() - {p.variable.name for p in plates})
    inputs, *waiting = (cells[~logic.arena.known[cells]] for cells in (inputs, *others))
    above = graph.ancestors(inputs)
    while more := [cells for cells in waiting if above[cells].any() and not above[cells].all()]:
        above |= graph.ancestors(join(more))
    return not above[cells_of(plates)].any()


class SeriesWhitening:
    """The map between the nodes, held in `cells` in order of elimination, and their coordinates.

    `places` gives each cell of the memory its position in that order, or -1.
    """

    def __init__(
        self, arena: Arena, steps: list[_Steps], places: np.ndarray, gain: Value, pattern: Pattern
    ) -> None:
        self.arena, self.steps, self.places, self.pattern = arena, steps, places, pattern
        self.cells = arena.allocate(len(pattern.order))
        self.likelihood = Likelihood(arena, self.cells, self._prior_gradient(self.cells), gain)

    def _prior_gradient(self, point: np.ndarray, as_normal: bool = False) -> Value:
        """Where the nodes have the values that these cells hold."""
        sums, places = self.arena.allocate(len(point)), self.places
        for steps in self.steps:
            excess = steps.at(point, places, steps.mean - cell(steps.cells))
            (pull,) = substitute([steps.pull], {_EXCESS: excess})
            pull = steps.precision * excess if as_normal else pull
            for where, coefficient in steps.residual(places):
                value = pull * steps.at(point, places, coefficient)
                self.arena.define(accumulate(len(where), cell(sums[where]), value))
        return read(self.arena, sums)

    def _factors_and_centre(self) -> tuple[TracedFactors, Value]:
        """The centre is L' times the conditional mean's distance from the usual values."""
        arena, likelihood, n = self.arena, self.likelihood, len(self.cells)
        matrix = arena.allocate(len(self.pattern.keys) + n)
        arena.define(
            accumulate(n, cell(matrix[-n:]), (likelihood.gain * likelihood.information).node)
        )
        usual, places = ops.store(arena, likelihood.usual, 1), self.places
        for steps in self.steps:
            residual = [(where, steps.at(usual, places, c)) for where, c in steps.residual(places)]
            for one, other in combinations_with_replacement(residual, 2):
                times = STIFFENING if one is other else 1.0 + (one[0] == other[0])
                value = steps.precision * (const(times) * one[1] * other[1])
                targets = matrix[self.pattern.places(one[0], other[0])]
                arena.define(accumulate(len(targets), cell(targets), value))
        factors = TracedFactors(self.pattern, read(arena, matrix))
        slopes = self._prior_gradient(usual, as_normal=True) + likelihood.gain * likelihood.score
        return factors, factors.solve_lower(slopes) / factors.pivots

    def forward(self, coordinates: Value) -> tuple[Value, Value]:
        factors, centre = self._factors_and_centre()
        distances = factors.solve_upper(centre + coordinates / ops.sqrt(factors.pivots))
        return self.likelihood.usual + distances, -0.5 * ops.log(factors.pivots)

    def backward(self, values: Value) -> Value:
        factors, centre = self._factors_and_centre()
        distances = values - self.likelihood.usual
        return (factors.upper_times(distances) - centre) * ops.sqrt(factors.pivots)

    def observers(self, adjoints: Adjoints) -> list[Kernel]:
        return self.likelihood.before_nudge(adjoints)

    def tune(self, memory: np.ndarray) -> None:
        self.likelihood.tune(memory)


def _transform(logic: Logic, plates: list[Plate], steps: list[_Steps]) -> Transform | None:
    arena, cells = logic.arena, cells_of(plates)
    size, places = len(cells), np.full(arena.size, -1)
    places[cells] = np.arange(size)
    ends = [pair for each in steps for pair in combinations(each.residual(places), 2)]
    first, second = np.divmod(distinct(join(a * size + b for (a, _), (b, _) in ends)), size)
    first, second, room = first[first != second], second[first != second], 2 * _MOST_LAGS * size
    if not len(first) or (order := minimum_degree(size, first, second, room)) is None:
        return None
    pattern = pattern_of(order, first, second, room)
    assert pattern is not None
    places[cells[order]] = np.arange(size)
    with arena.aside() as helpers:
        whitening = SeriesWhitening(arena, steps, places, gain_of(logic, cells), pattern)
    transform = rescaled(plates[0], cells[order], (size,), whitening)._replace(helpers=helpers)
    if _is_lognormal(plates[0]):
        return transform._replace(forward=lambda u: (ops.exp(u), u), backward=ops.log)
    return transform


def _recursive_variables(logic: Logic, plates: Sequence[Plate]) -> Iterator[list[Plate]]:
    """The plates with a mean and a precision, of each variable whose means read the variable."""
    normal = [p for p in plates if p.distribution.location_scale or _is_lognormal(p)]
    for name in dict.fromkeys(plate.variable.name for plate in normal):
        own = [plate for plate in normal if plate.variable.name == name and not plate.bounding]
        cells = cells_of(own)
        is_long = len(distinct(logic.graph.depth[cells])) >= _SHORTEST
        if is_long and logic.parents(*(plate.params[0] for plate in own))[cells].any():
            yield own


def series_transforms(logic: Logic, plates: Sequence[Plate]) -> dict[Plate, list[Transform]]:
    """For each plate that is part of a series, its transforms. The first of a series has them."""
    groups: list[tuple[list[Plate], list[_Steps]]] = []
    for own in _recursive_variables(logic, plates):
        # A series joins another if it can, as a level joins its slope.
        for k, (others, _) in enumerate(groups):
            if steps := _steps_of(logic, others + own):
                groups[k] = others + own, steps
                break
        else:
            groups += [(own, steps)] if (steps := _steps_of(logic, own)) else []
    found: dict[Plate, list[Transform]] = {}
    for own, steps in groups:
        if transform := _transform(logic, own, steps):
            found |= {plate: [transform] if plate is own[0] else [] for plate in own}
    return found
