"""Finding the ways to relabel a model's components that leave the fit to the data as it is.

Nothing is assumed about how a mixture is written. Simple moves, such as swapping two elements of
a variable, are tried in combination, and the model's own terms say which combinations work.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, combinations, islice, pairwise
from typing import NamedTuple

import numpy as np

from bugs_cli.graph.meanings.assign import DATA, Meanings
from bugs_cli.graph.plates import Plate
from bugs_cli.graph.terms import Term
from bugs_cli.graph.variables import Variable
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.definitions import mark_reads
from bugs_cli.posterior.evaluate import LogDensity
from bugs_cli.posterior.factors import Factors
from bugs_cli.posterior.roles import cells_of
from bugs_cli.posterior.supports import support_of
from bugs_cli.sampling.engine import Engine

_MOST_LABELS = 50
_LONGEST_AXIS = 8  # of components that no discrete node chooses among
_MOST_TRIALS = 2000
_MOST_SCALARS = 16
_MOST_SORTED = 12  # swaps of neighbours, which give more labellings than can be summed
_ROUNDING = 1e-9
_HOPELESS = 10.0  # a loss of log density


class Move(NamedTuple):
    """Column k of a row of values becomes `shift[k] + sign[k] * row[source[k]]`."""

    source: np.ndarray
    sign: np.ndarray
    shift: np.ndarray

    @classmethod
    def identity(cls, size: int) -> Move:
        return cls(np.arange(size), np.ones(size, int), np.zeros(size, int))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return self.shift + self.sign * rows[..., self.source]

    def then(self, later: Move) -> Move:
        return Move(
            self.source[later.source], later.sign * self.sign[later.source], later(self.shift)
        )

    @property
    def key(self) -> bytes:
        return np.concatenate(self).tobytes()

    @property
    def moved(self) -> np.ndarray:
        return np.flatnonzero((self.source != np.arange(len(self.source))) | (self.sign < 0))


def closure(
    start: Iterable[Move], images: Callable[[Move], Iterable[Move]], most: int
) -> list[Move]:
    """The distinct moves that `images` leads to, breadth first, until there are `most` of them."""
    found = {move.key: move for move in start}
    waiting = deque(found.values())
    while waiting and len(found) < most:
        for image in images(waiting.popleft()):
            if image.key not in found:
                found[image.key] = image
                waiting.append(image)
    return list(found.values())


def transposition(count: int, first: int) -> tuple[int, ...]:
    """The order of `count` labels in which `first` and the next one are exchanged."""
    return (*range(first), first + 1, first, *range(first + 2, count))


class Symmetry(NamedTuple):
    """A relabelling that leaves the fit to the data unchanged."""

    move: Move  # of the continuous nodes
    variable: Variable  # the labels, or else something that is moved
    complete: bool  # False if the components could be swapped, but not their weights


class Labels(NamedTuple):
    """Discrete nodes that may say which component each of some cases belongs to."""

    variable: Variable
    columns: np.ndarray
    ends: np.ndarray  # the least and the greatest value of each
    unexplained: list[int]  # labels, counted from 0, that no move exchanges with the next

    @property
    def size(self) -> int:
        """The number of labels."""
        return int(np.ptp(self.ends)) + 1

    def permuted(self, states: np.ndarray, order: Sequence[int]) -> np.ndarray:
        states, lowest = states.copy(), self.ends.min()
        moved = np.take(order, (states[..., self.columns] - lowest).astype(int))
        states[..., self.columns] = (lowest + moved).clip(*self.ends)
        return states


def _is_fitted(plate: Plate, meanings: Meanings) -> bool:
    """Whether the plate holds data, or continuous scalars that are drawn from a mixture."""
    distribution = plate.distribution
    blends = any(param.axes for param in distribution.params) and not distribution.axes
    is_data = np.isin(meanings.of_cell[plate.heads], DATA).any()
    return bool(is_data) or (blends and not distribution.discrete)


class Search:
    """Tests candidate relabellings on `states` from the posterior, which are (chains, draws,
    cells).

    The `cells` are those of the continuous free nodes, followed by those of the discrete ones.
    """

    def __init__(self, engine: Engine, cells: np.ndarray, states: np.ndarray) -> None:
        self.factors, self.cells, self.states = engine.factors, cells, states
        self.plates = plates = engine.roles.free
        self.discrete = [plate for plate in plates if plate.distribution.discrete]
        continuous = [plate for plate in plates if not plate.distribution.discrete]
        self.size = len(cells_of(continuous))
        self.column = np.full(engine.graph.size, -1)
        self.column[cells] = np.arange(len(cells))
        self.variables = list({plate.variable: None for plate in continuous})
        self.ends = np.zeros((2, len(cells)))
        for plate in plates:
            support = support_of(plate, self.factors.logic.intervals)
            self.ends[:, self.column[support.cells]] = support.lower, support.upper
        self.samples = self._varied(
            states[:, [-1, states.shape[1] // 2]].reshape(-1, len(cells))[:4]
        )

        self.labels: list[Labels] = []  # filled by `symmetries`

    def _varied(self, samples: np.ndarray) -> np.ndarray:
        """Add samples with random labels, since the posterior's may leave a component empty."""
        few = self.size + np.flatnonzero(np.ptp(self.ends[:, self.size :], axis=0) < _MOST_LABELS)
        if not len(few):
            return samples
        varied, (lower, upper) = samples.copy(), self.ends[:, few].astype(int)
        varied[:, few] = np.random.default_rng(0).integers(lower, upper + 1, varied[:, few].shape)
        return np.vstack(
            [varied[np.isfinite(LogDensity(self.factors, self.cells)(varied))], samples]
        )

    def symmetries(self) -> Iterator[Symmetry]:
        by_range: dict[tuple[float, float], dict[Variable, list[Plate]]] = {}
        for plate in self.discrete:
            lower, upper = self.ends[:, self.column[plate.unknown_cells]]
            if 0 < upper.max() - lower.min() < _MOST_LABELS:
                variables = by_range.setdefault((lower.min(), upper.max()), {})
                variables.setdefault(plate.variable, []).append(plate)
        for variables in by_range.values():
            sets = list(variables.values())
            for labels in [*sets, list(chain(*sets))] if len(sets) > 1 else sets:
                yield from self._of_labels(labels)
        yield from self._without_labels()
        yield from self._of_sorted()

    def _of_labels(self, plates: list[Plate]) -> Iterator[Symmetry]:
        """For each exchange of two labels, find the matching move of the components' parameters.

        The components' weights are then moved too, if some move of them restores the labels' prior.
        """
        cells, variables = cells_of(plates), {plate.variable for plate in plates}
        labels = Labels(
            plates[0].variable, self.column[cells], self.ends[:, self.column[cells]], []
        )
        count = labels.size
        self.labels.append(labels)
        terms = self.factors.around(cells).terms
        fit, fitted = self._total([t for t in terms if t.plate.variable not in variables])
        prior, weights = self._total([t for t in terms if t.plate.variable in variables])
        for first in range(count - 1):
            relabelled = labels.permuted(self.samples, transposition(count, first))
            moves = list(self._swaps(count, first))
            moves += [*self._reflections()] if count == 2 else []
            moves += self._scalar_swaps()
            own = [move for move in moves if fitted[move.moved].any()]
            found, loss = self._best(fit, relabelled, own, least=1)
            if found is None or loss > 0:
                labels.unexplained.append(first)
                continue
            free = [move for move in moves if weights[move.moved].any()]
            free = [move for move in free if not fitted[move.moved].any()]
            follow, loss = self._best(prior, found(relabelled), free, least=0)
            complete = loss < _HOPELESS or not weights[: self.size].any()
            whole = found if follow is None else found.then(follow)
            yield Symmetry(self._trimmed(whole), labels.variable, complete)

    def _without_labels(self) -> Iterator[Symmetry]:
        """The symmetries that involve no discrete label.

        They occur in mixtures that are summed by hand or sorted, and among the hidden units of a
        neural network.
        """
        lengths = {n for v in self.variables for n in v.shape if 2 <= n <= _LONGEST_AXIS}
        labelled = self.factors.around(cells_of(self.discrete)).terms
        meanings = self.factors.logic.graph.meanings
        terms = [term for term in self.factors.terms if _is_fitted(term.plate, meanings)]
        fit, fitted = self._total(
            terms + [t for t in labelled if not _is_fitted(t.plate, meanings)]
        )
        families = [list(self._swaps(n, k)) for n in lengths - {2} for k in range(n - 1)]
        families += [list(self._negations(n, 0)) for n in lengths]
        families.append([*self._swaps(2, 0), *self._reflections(), *self._scalar_swaps()])
        for moves in families:
            own = [move for move in moves if fitted[move.moved].any()]
            found, loss = self._best(fit, self.samples, own, least=1)
            if found is not None and loss == 0 and self._is_unvisited(found):
                variable = self.factors.logic.graph.variable_at(self.cells[found.moved[0]])
                assert variable is not None
                yield Symmetry(self._trimmed(found), variable, True)

    def _of_sorted(self) -> Iterator[Symmetry]:
        """The symmetries of vectors whose order nothing reads, as when only sort() reads them."""
        spellings = self.factors.logic.graph.meanings.usage.spellings
        for variable in self.variables:
            if variable.name not in spellings.sorted:
                continue
            own = [p.unknown_cells for p in self.plates if p.variable is variable]
            terms = self.factors.around(join(own)).terms
            fit, _ = self._total([t for t in terms if t.plate.variable is not variable])
            for move in self._neighbours_swapped(variable):
                if self._best(fit, self.samples, [move], least=1)[1] == 0:
                    yield Symmetry(self._trimmed(move), variable, True)

    def _neighbours_swapped(self, variable: Variable) -> Iterator[Move]:
        """Swap neighbours within each row and column, since each may be sorted separately."""
        columns = self.column[variable.cells]
        for axis in range(columns.ndim):
            lines = np.moveaxis(columns, axis, -1).reshape(-1, columns.shape[axis])
            pairs = (pair for line in lines for pair in pairwise(line[line >= 0]))
            for a, b in islice(pairs, _MOST_SORTED):
                yield from self._exchange(np.array([a, b]), np.array([b, a]))

    def _is_unvisited(self, move: Move) -> bool:
        """Whether the move leads away from where some chain has been.

        Groups that happen to have the same data can be swapped too, but a chain visits both orders
        unaided.
        """
        gaps = np.abs(move(self.states.mean(1)) - self.states.mean(1))
        return bool((gaps > 0.5 * self.states.std(1))[:, move.moved].any())

    def _total(self, terms: Sequence[Term]) -> tuple[LogDensity, np.ndarray]:
        """The sum of the terms, and which columns it reads."""
        factors = Factors(self.factors.logic, terms, self.factors.definitions)
        read = mark_reads([*factors.kernels, *factors.definitions], factors.arena.mask())
        return LogDensity(factors, self.cells), read[self.cells]

    def _best(
        self, total: LogDensity, start: np.ndarray, moves: list[Move], least: int
    ) -> tuple[Move | None, float]:
        """The combination of at least `least` moves that best restores the log density.

        The moves are applied to `start`. The second result is the log density's error, which is 0
        for an exact symmetry.
        """
        wanted = total(self.samples)
        sizes = range(least, len(moves) + 1)
        subsets = chain.from_iterable(combinations(moves, size) for size in sizes)
        columns = {id(move): set(move.moved.tolist()) for move in moves}
        best, smallest, tried = None, np.inf, 0
        for subset in islice(subsets, 50 * _MOST_TRIALS):
            moved = [columns[id(move)] for move in subset]
            if len(set().union(*moved)) < sum(map(len, moved)):
                continue
            if (tried := tried + 1) > _MOST_TRIALS:
                break
            whole = Move.identity(len(self.cells))
            for move in subset:
                whole = whole.then(move)
            rows = whole(start)
            if least and not abs(total(rows[:1])[0] - wanted[0]) < _ROUNDING * (1 + abs(wanted[0])):
                continue
            with np.errstate(invalid="ignore"):
                misses = np.abs(total(rows) - wanted)
            if (misses < _ROUNDING * (1 + np.abs(wanted))).all():
                return whole, 0.0
            if np.median(misses) < smallest:
                best, smallest = whole, max(float(np.median(misses)), _ROUNDING)
        return best, smallest

    def _trimmed(self, move: Move) -> Move:
        """The move of the continuous nodes alone."""
        return Move(*(part[: self.size] for part in move))

    def _exchange(self, before: np.ndarray, after: np.ndarray) -> Iterator[Move]:
        """The move that gives each column the value of another, if unknowns go to unknowns."""
        if ((before >= 0) == (after >= 0)).all() and (before != after).any():
            move = Move.identity(len(self.cells))
            move.source[before[before >= 0]] = after[before >= 0]
            yield move

    def _swaps(self, count: int, first: int) -> Iterator[Move]:
        order = transposition(count, first)
        for variable in self.variables:
            columns = self.column[variable.cells]
            axes = [axis for axis, size in enumerate(variable.shape) if size == count]
            for chosen in chain(*(combinations(axes, n) for n in range(len(axes), 0, -1))):
                swapped = columns
                for axis in chosen:
                    swapped = swapped.take(order, axis)
                yield from self._exchange(columns, swapped)

    def _scalar_swaps(self) -> Iterator[Move]:
        scalars = join(self.column[v.cells.ravel()] for v in self.variables if v.size == 1)
        for a, b in combinations(scalars[:_MOST_SCALARS], 2):
            if (self.ends[0, a] < 0) == (self.ends[0, b] < 0):
                yield from self._exchange(np.array([a, b]), np.array([b, a]))

    def _reflect(self, columns: np.ndarray) -> Iterator[Move]:
        """The move from p to 1 - p, or from x to -x, if the columns' ranges allow one."""
        columns = columns[columns >= 0]
        lower, upper = self.ends[:, columns]
        chances, signed = (lower >= 0) & (upper <= 1), (lower < 0) & (upper > 0)
        if len(columns) and (chances.all() or signed.all()):
            move = Move.identity(len(self.cells))
            move.sign[columns], move.shift[columns] = -1, chances
            yield move

    def _reflections(self) -> Iterator[Move]:
        for variable in self.variables:
            yield from self._reflect(self.column[variable.cells.ravel()])

    def _negations(self, count: int, position: int) -> Iterator[Move]:
        for variable in self.variables:
            for axis in np.flatnonzero(np.array(variable.shape) == count):
                yield from self._reflect(self.column[variable.cells.take(position, axis).ravel()])
