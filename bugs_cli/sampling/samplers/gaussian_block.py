"""Block Gibbs sampling of all the nodes that are jointly normal given the rest (Rue 2001).

The precision matrix is read off the quadratic form in the log density, and the parts of it that
depend on the data alone are summed once. The draw is a Newton step from the present values plus
noise. Its linear term is thus a gradient, which keeps its digits where the data lie far from 0.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from bugs_cli.errors import Notice
from bugs_cli.graph.graph import Graph
from bugs_cli.graph.plates import Plate
from bugs_cli.jit.autodiff.adjoints import Adjoints
from bugs_cli.jit.autodiff.derivatives import gradient
from bugs_cli.jit.grouping import distinct
from bugs_cli.jit.ir.expressions import Node, cell, cells_in, const, total
from bugs_cli.jit.ir.programs import Call, Kernel, Program, accumulate, assign, region
from bugs_cli.jit.passes.affine import Product
from bugs_cli.jit.passes.streamline import by_lines, fuse, with_sums_by_lines
from bugs_cli.library.linalg.sparse import Pattern, pattern_of
from bugs_cli.posterior.algebra.quadratic import Design, designs_of, moving_leaves, quadratic_form
from bugs_cli.posterior.algebra.sufficient_statistics import factorised
from bugs_cli.posterior.factors import Conditional
from bugs_cli.posterior.roles import cells_of
from bugs_cli.posterior.transforms.dense import has_moving_correlations
from bugs_cli.posterior.transforms.innovations import in_states
from bugs_cli.sampling import tuning
from bugs_cli.sampling.protocol import Claim, Part, without
from bugs_cli.sampling.samplers.sparse_cholesky import System, block_draw
from bugs_cli.sampling.updates import Update

_MOST_DENSE_SUMS = 8  # constant matrices that are added up in one kernel
_MANY_FAILURES = 200  # singular matrices, after which the user is warned


class _Entry(NamedTuple):
    """A contribution to the precision matrix.

    In each row, the log density has the term -value / 2 * x[first] * x[second].
    """

    rows: int
    first: np.ndarray
    second: np.ndarray
    value: Node


# A linear expression, as cells of the block with their coefficients.
Linear = list[tuple[np.ndarray, Node]]


def _coefficients(conditional: Conditional, designs: list[Design], linear: Node) -> Linear:
    found = []
    for leaf, coefficient in gradient(linear, moving_leaves(conditional, linear)).items():
        found.append((leaf.array, coefficient))
        for sums, cells, matrix in designs:
            rows = np.searchsorted(sums, leaf.array) % len(sums)
            if (among := sums[rows] == leaf.array).any():
                columns = matrix.T[:, rows] * among
                found += [(c, coefficient * const(v)) for c, v in zip(cells, columns, strict=True)]
    return found


def _gram(rows: int, weight: Node, coefficients: Linear) -> tuple[list[_Entry], int]:
    """The matrix X'WX as one entry, for the nodes that every row reads with a known coefficient.

    Also returns the number of those nodes, and moves them to the front of the list.
    """
    coefficients.sort(key=lambda pair: bool(pair[0].shape) or pair[1].op != "const")
    shared = [
        (at, coefficient.array)
        for at, coefficient in coefficients
        if not at.shape and coefficient.op == "const"
    ]
    if (parts := factorised(weight)) is None or not shared:
        return [], 0
    cells = np.array([at for at, _ in shared])
    matrix = np.stack([np.broadcast_to(column, rows) for _, column in shared])
    value = const(-2 * ((matrix * parts[0].array) @ matrix.T).ravel()) * parts[1]
    first, second = cells.repeat(len(cells)), np.tile(cells, len(cells))
    return [_Entry(len(first), first, second, value)], len(shared)


def _entries(conditional: Conditional, form: list[tuple[int, Product]]) -> Iterator[_Entry]:
    designs = [make() for make in designs_of(conditional) or []]
    for rows, (weight, first, second) in form:
        a, square, done = _coefficients(conditional, designs, first), first is second, 0
        b = a if square else _coefficients(conditional, designs, second)
        if square:
            whole, done = _gram(rows, weight, a)
            yield from whole
        for j, (other, other_coefficient) in enumerate(b[done:], done):
            for i, (one, coefficient) in enumerate(a[: j + 1] if square else a):
                times = -4 if square and i < j else -2
                yield _Entry(rows, one, other, weight * times * coefficient * other_coefficient)


def _affordable_pattern(size: int, pairs: np.ndarray, budget: int) -> Pattern | None:
    """`pairs` are the distinct i * size + j, with i > j, of the entries that may not be 0."""
    first, second = np.divmod(pairs, size)
    degrees = np.bincount(first, minlength=size) + np.bincount(second, minlength=size)
    # Rows with few neighbours go first, so effects are eliminated before what they share.
    pattern = pattern_of(np.argsort(degrees, kind="stable"), first, second, budget // 4)
    return pattern if pattern and pattern.cost <= budget else None


class GaussianBlock:
    def __init__(self, conditional: Conditional, form: list[tuple[int, Product]]) -> None:
        """`pattern` is None where factorising would cost much more than reading the data."""
        self.conditional, self.pattern = conditional, None
        self.entries = list(islice(_entries(conditional, form), tuning.BLOCK_MOST_ENTRIES))
        size = len(conditional.cells)
        position = np.full(len(conditional.moving), -1)
        position[conditional.cells] = np.arange(size)
        pairs = [np.empty(0, int)]
        for entry in self.entries:
            first, second = position[entry.first], position[entry.second]
            high, low = np.maximum(first, second), np.minimum(first, second)
            pairs.append(distinct(np.asarray(high * size + low)[(low >= 0) & (low < high)]))
        readers = (*conditional.kernels, *conditional.changing)
        data_pass = sum(k.rows * len(k.reads()) for k in readers)
        budget = tuning.BLOCK_ALLOWANCE + tuning.BLOCK_MOST_DATA_PASSES * data_pass
        varying = sum(factorised(entry.value) is None for entry in self.entries)
        if (
            varying <= tuning.BLOCK_MOST_VARYING_ENTRIES
            and len(self.entries) < tuning.BLOCK_MOST_ENTRIES
        ):
            self.pattern = _affordable_pattern(size, distinct(np.concatenate(pairs)), budget)

    def _assembly(self, pattern: Pattern, matrix: np.ndarray) -> tuple[Kernel, list[Kernel]]:
        """A kernel that sets the precision matrix, and others that add to it.

        Contributions for cells outside the block go to the last cell of `matrix`, a spare.
        """
        rank = np.full(len(self.conditional.moving), -1)
        rank[self.conditional.cells[pattern.order]] = np.arange(len(pattern.order))
        fixed: dict[Node, np.ndarray] = {}
        kernels = []
        for rows, one, other, value in self.entries:
            first, second = rank[one], rank[other]
            places = np.where(
                (first < 0) | (second < 0), len(matrix) - 1, pattern.places(first, second)
            )
            half = const(np.where(first == second, 1.0, 0.5))
            if (parts := factorised(half * value)) is None:
                kernels.append(accumulate(rows, cell(matrix[places]), half * value))
                continue
            places, weights = np.broadcast_to(places, rows), np.broadcast_to(parts[0].array, rows)
            sums = np.bincount(places, weights, len(matrix))
            fixed[parts[1]] = fixed[parts[1]] + sums if parts[1] in fixed else sums
        dense = sorted(fixed, key=lambda node: -np.count_nonzero(fixed[node]))[:_MOST_DENSE_SUMS]
        for node, sums in fixed.items():
            if node not in dense and len(places := np.flatnonzero(sums)):
                kernels.append(
                    accumulate(len(places), cell(matrix[places]), const(sums[places]) * node)
                )
        start = total(const(fixed[node]) * node for node in dense)
        return assign(len(matrix), cell(matrix), start), kernels

    @cached_property
    def system(self) -> System:
        conditional, pattern, arena = self.conditional, self.pattern, self.conditional.arena
        assert pattern is not None
        cells = conditional.cells[pattern.order]
        matrix = arena.allocate(len(pattern.keys) + len(cells) + 1)
        start, additions = self._assembly(pattern, matrix)
        changing = with_sums_by_lines(conditional.changing)
        kernels = [line for kernel in conditional.kernels for line in by_lines(kernel)]
        adjoints = Adjoints(arena, conditional.moving, changing, kernels)
        gradients = [Kernel(k.rows, adjoints.with_slopes(k).effects[1:]) for k in kernels]
        assemble: Program = [start, adjoints.clearing(), *changing.program()]
        assemble += [*fuse([*gradients, *additions]), *adjoints.backward(changing.ordered_steps())]
        factors, work = map(arena.allocate, (len(matrix), 3 * len(cells)))
        indices = pattern.starts, pattern.columns, cells, adjoints.of(cells)
        return System(assemble, matrix, factors, work, *indices, len(cells))

    def update(self) -> Update:
        conditional, system = self.conditional, self.system
        failures = conditional.arena.allocate(2)
        steps = [*conditional.fixed.program(), Call(block_draw, system, region(failures))]
        notices = partial(_singular, conditional.logic.graph, failures)
        return Update("normal block", system.cells, steps, is_exact=True, notices=notices)


def _singular(graph: Graph, failures: np.ndarray, memory: np.ndarray) -> list[Notice]:
    if not memory[failures.item(0)] >= _MANY_FAILURES:
        return []
    name = graph.name_at(int(np.nan_to_num(memory[failures[1]]))) or "a running total"
    notice = Notice(
        f"neither the data nor the priors tell {name} apart from other "
        "coefficients, within the 16 digits of a double, so their draws cannot be trusted",
        hint="drop a redundant term, give it a proper prior, or centre a covariate before taking "
        "its powers",
    )
    return [notice]


def jointly_normal(part: Part, plates: Sequence[Plate]) -> list[Plate]:
    """A set of the plates that is jointly normal given the rest, grown from the largest plate."""
    members: list[Plate] = []
    for plate in sorted(plates, key=lambda plate: -plate.unknown_cells.size):
        trial = [*members, plate]
        if part.is_unbounded(plate) and not has_moving_correlations(part.factors.logic, plate):
            conditional = in_states(part.factors.around(cells_of(trial))).conditional
            members = trial if quadratic_form(conditional) else members
    return members


@dataclass
class BlockDraw:
    """Builds the update. `enter` and `leave` map the plates to the block's cells and back."""

    plates: list[Plate]
    block: GaussianBlock
    enter: Program
    leave: Program

    def __call__(self) -> list[Update]:
        update = self.block.update()
        steps = [*self.enter, *update.steps, *self.leave]
        return [update._replace(cells=cells_of(self.plates), steps=steps)]


def gaussian_block(part: Part) -> Iterator[Claim]:
    """No claim is made if another smooth node moves the means, since NUTS then does better."""
    factors, smooth = part.factors, part.unclaimed(part.smooth)
    if not (members := jointly_normal(part, smooth)):
        return
    conditional, enter, leave = in_states(factors.around(cells_of(members)))
    form = quadratic_form(conditional) or []
    means = cells_in(*(node for _, product in form for node in product[1:]))
    in_means = factors.arena.mask(*(leaf.array for leaf in means))
    conditional.definitions.upstream(in_means)
    if in_means[cells_of(without(smooth, members))].any():
        return
    if (block := GaussianBlock(conditional, form)).pattern:
        reason = "it is jointly normal given the other nodes"
        yield Claim(members, reason, BlockDraw(members, block, enter, leave))
