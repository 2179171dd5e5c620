"""States from which another mode may be reached: mirror images, swaps, and peaks along axes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from heapq import nlargest
from itertools import chain, islice, product
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from bugs_cli.jit.digraph import Digraph
from bugs_cli.jit.grouping import distinct, groups_of, join
from bugs_cli.jit.ir.expressions import cells_in, walk
from bugs_cli.jit.ir.programs import Definition, Kernel
from bugs_cli.jit.passes.affine import affine_products
from bugs_cli.posterior.algebra.log_concavity import is_log_concave
from bugs_cli.sampling.modes.dispersal import Dispersal
from bugs_cli.sampling.modes.landscape import Landscape

_MOST_PRODUCTS, _MOST_FACTORS, _MOST_PARTS = 100, 20, 100
_COARSE = np.array([16, 8, 8, 8], np.int32)  # values of each style
_MANY_PEAKS, _FINEST = 4, 3000  # an axis with so many peaks is scanned at up to so many points
_MOST_SWAPS = 500
_ROUNDING, _DIP, _CLEAR_GAIN, _WORST_SWAP = 1e-4, 1.5, 5.0, 8.0  # in log density
_REFLECTED_DRAWS, _LIGHTEST_IMAGE, _EXACT = 4, -6.0, 1e-6


def _multiplied(
    landscape: Landscape, kernels: Iterable[Definition]
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of cells of either sign, in both orders, that stand on the two sides of a product."""
    arena = landscape.graph.arena
    signed = (landscape.lower < 0) & (landscape.upper > 0) & ~landscape.discrete
    signed[join(landscape.matrices)] = False
    place = np.full(arena.size, -1, np.int32)
    place[landscape.cells[signed]] = np.flatnonzero(signed)
    linear = arena.mask(landscape.cells) | arena.known
    plain = (kernel for kernel in kernels if isinstance(kernel, Kernel))
    products = ((k, node) for k in plain for node in affine_products(k.value, linear))
    tails, heads = [], []
    for kernel, node in islice(products, _MOST_PRODUCTS):
        first, second = (cells_in(arg) for arg in node.args)
        if set(first) & set(second):
            continue
        for a, b in ((a, b) for a in first for b in second):
            these, those = place[kernel.column(a)], place[kernel.column(b)]
            both = (these >= 0) & (those >= 0)
            tails += [these[both], those[both]]
            heads += [those[both], these[both]]
    return join(tails), join(heads)


def _connected(size: int, tails: np.ndarray, heads: np.ndarray) -> list[np.ndarray]:
    if not len(tails):
        return []
    component, joined = Digraph(size, tails, heads).components()[0], distinct(tails)
    return [joined[some] for some in groups_of(component[joined])]


def _factors(
    landscape: Landscape, tails: np.ndarray, heads: np.ndarray, measuring: np.ndarray
) -> list[np.ndarray]:
    """Sets of cells that change sign together, the largest first.

    Two latent factors may be multiplied together in a prior or an interaction, yet each can change
    sign alone. So sets are first formed from the `measuring` pairs, of a score and a loading in the
    likelihood. Other pairs then join only the cells that are left.
    """
    unequal = landscape.siblings[tails] != landscape.siblings[heads]
    factors, left = list[np.ndarray](), np.ones(landscape.size, bool)
    for kind in (unequal & measuring, unequal, True):
        pairs = kind & left[tails] & left[heads]
        factors += _connected(landscape.size, tails[pairs], heads[pairs])
        left[tails[pairs]] = False
    return sorted(factors, key=len, reverse=True)[:_MOST_FACTORS]


def _in_one(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """Neither has repeats, and so numpy need not load its masked arrays to look for them."""
    return np.setxor1d(these, those, assume_unique=True)


def _crosses(square: np.ndarray) -> list[np.ndarray]:
    """Each row of a matrix with its column, less the diagonal: the covariances of one variable."""
    return [_in_one(row, column) for row, column in zip(square, square.T, strict=True)]


class Reflection(NamedTuple):
    """A change of signs that leads to a mode of some weight."""

    places: np.ndarray
    log_ratios: np.ndarray  # of the density there, at a few draws

    @property
    def is_exact(self) -> bool:
        return bool(np.abs(self.log_ratios).max() < _EXACT)


class Signs:
    """A factor's scores and loadings can change sign together, and so can an item's parameters."""

    def __init__(self, landscape: Landscape) -> None:
        sizes = landscape.siblings
        joint = landscape.starter.factors
        likelihood = [term.kernel for term in joint.terms if term.plate.observed]
        priors = [term.kernel for term in joint.terms if not term.plate.observed]
        in_data = _multiplied(landscape, [*likelihood, *joint.definitions])
        tails, heads = map(join, zip(in_data, _multiplied(landscape, priors), strict=True))
        self.factors = _factors(landscape, tails, heads, np.arange(len(tails)) < len(in_data[0]))
        self.linked = _connected(landscape.size, tails, heads)
        is_score = sizes == sizes[tails].max(initial=0)
        own = ~is_score[tails] & ~is_score[heads]
        # These are the loadings, and others such as the factors' correlations.
        singles = landscape.fewest(
            ~landscape.constrained & (landscape.lower < 0) & ~is_score, _MOST_PARTS
        )
        self.parts = _connected(landscape.size, tails[own], heads[own])[:_MOST_PARTS]
        self.parts += list(np.flatnonzero(singles)[:, None])
        squares = islice(chain.from_iterable(landscape.matrices), _MOST_FACTORS)
        self.parts += [cross for square in squares for cross in _crosses(square)][:_MOST_PARTS]


class SignFlips:
    """Tries those changes of sign in one chain's landscape."""

    def __init__(self, landscape: Landscape, signs: Signs) -> None:
        self.landscape = landscape
        self.factors, self._linked, self.parts = signs.factors, signs.linked, signs.parts

    def negated(self, state: np.ndarray, places: np.ndarray) -> np.ndarray:
        other = state.copy()
        other[places[self.landscape.holds(-state[places], places)]] *= -1
        return other

    def _mended(self, state: np.ndarray) -> tuple[np.ndarray, float]:
        """The state with the sign of each part changed if that is better, and the gain from it."""
        best = before = self.landscape.log_density(state)
        for part in self.parts:
            other = self.negated(state, part)
            if (found := self.landscape.log_density(other)) > best:
                best, state = found, other
        return state, best - before

    def of(self, state: np.ndarray) -> Iterator[np.ndarray]:
        if self.factors:
            state, gain = self._mended(state)
            if gain > _CLEAR_GAIN:
                yield state
        # A factor with the wrong sign loses least by a change of sign, so it comes first.
        images = [self.negated(state, factor) for factor in self.factors]
        for image in sorted(images, key=self.landscape.log_density, reverse=True):
            yield self._mended(image)[0]

    def _reflection(self, factor: np.ndarray, states: np.ndarray, here: np.ndarray) -> Reflection:
        """Alone or with all that it is multiplied by, and with each part that must follow it."""

        def tried(places: np.ndarray, count: int = len(states)) -> Reflection:
            images = [self.landscape.log_density(self.negated(s, places)) for s in states[:count]]
            return Reflection(places, images - here[:count])

        sets = [factor, *(s for s in self._linked if factor[0] in s and len(s) > len(factor))]
        best = max(map(tried, sets), key=lambda found: found.log_ratios.mean())
        for part in sorted(self.parts, key=len) if best.log_ratios.mean() < -1 else ():
            places = _in_one(best.places, part)
            if len(places) > len(part) and tried(places, 1).log_ratios[0] > best.log_ratios[0] + 1:
                other = tried(places)
                best = other if (other.log_ratios > best.log_ratios).all() else best
        return best

    def reflections(self, states: np.ndarray) -> list[Reflection]:
        """Those of the factors, judged at the draws of one basin."""
        if not self.factors:
            return []
        states = states[:: -(-len(states) // _REFLECTED_DRAWS)]
        here = self.landscape.log_densities(states)
        found = (self._reflection(factor, states, here) for factor in self.factors)
        return [each for each in found if each.log_ratios.mean() > _LIGHTEST_IMAGE]


def swaps(landscape: Landscape, state: np.ndarray, among: np.ndarray) -> Iterator[np.ndarray]:
    """The likeliest states with one indicator off and another on, as for collinear covariates."""
    binary = among & landscape.discrete & (landscape.upper - landscape.lower == 1)
    if not binary.any():
        return
    is_on, floor = state == landscape.upper, landscape.log_density(state) - _WORST_SWAP
    variables = [v[np.argsort(landscape.cells[v])] for v in groups_of(landscape.variable)]
    free = [v for v in variables if not (landscape.discrete | landscape.constrained)[v].any()]

    def candidates() -> Iterator[np.ndarray]:
        for flags in (v for v in variables if binary[v].all()):
            # Any variable of the same length may hold the coefficients, which must move too.
            groups = [np.array([flags, v]) for v in free if len(v) == len(flags)]
            groups.insert(0, np.array([flags]))
            pairs = product(np.flatnonzero(is_on[flags]), np.flatnonzero(~is_on[flags]))
            for (on, off), group in ((pair, group) for pair in pairs for group in groups):
                other, places = state.copy(), group[:, [on, off]]
                other[places] = state[places[:, ::-1]]
                if landscape.holds(other[places], places).all():
                    yield other

    scored = ((landscape.log_density(s), s) for s in islice(candidates(), _MOST_SWAPS))
    yield from (s for found, s in nlargest(2, scored, key=itemgetter(0)) if found > floor)


def _other_peaks(profile: np.ndarray, own: int) -> tuple[np.ndarray, np.ndarray]:
    """The local maxima that a valley separates from the point `own`, and the valleys' depths."""
    valley = np.concatenate(
        [np.minimum.accumulate(profile[own::-1])[:0:-1], np.minimum.accumulate(profile[own:])]
    )
    padded = np.concatenate([[-np.inf], profile, [-np.inf]])
    is_peak = (profile > padded[:-2] + _ROUNDING) & (profile >= padded[2:])
    tops = np.flatnonzero(is_peak & (profile > valley + _ROUNDING))
    return tops, profile[tops] - valley[tops]


def axes_to_scan(landscape: Landscape, leading: np.ndarray) -> np.ndarray:
    """The leading cells, less those along which the density is proved to have one peak."""
    chosen = leading.copy()
    for variable in distinct(landscape.variable[chosen & ~landscape.discrete]):
        own = landscape.variable == variable
        if is_log_concave(landscape.starter.factors.around(landscape.cells[own])):
            chosen[own] = False
    return np.flatnonzero(chosen)


def periodic_cells(landscape: Landscape) -> np.ndarray:
    """A mask of the cells that a sine, cosine or tangent reads."""
    joint = landscape.starter.factors
    kernels = (k for k in (*joint.definitions, *joint.kernels) if isinstance(k, Kernel))
    waves = [node for k in kernels for node in walk(k.value) if node.op in ("sin", "cos", "tan")]
    mask = joint.arena.mask(*(leaf.array for leaf in cells_in(*waves)))
    joint.definitions.upstream(mask)
    return mask[landscape.cells]


class AxisScans:
    """`wavy` are the cells along which the density has shown many peaks, however low.

    Those are scanned finely, and so are the `periodic` ones, whose peaks a coarse scan may miss.
    """

    def __init__(self, dispersal: Dispersal, axes: np.ndarray, periodic: np.ndarray) -> None:
        self.periodic = axes[periodic[axes]]
        self.dispersal, self.landscape, self.axes = dispersal, dispersal.landscape, axes
        self.wavy = np.zeros(self.landscape.size, bool)

    def _scan(self, state: np.ndarray, place: int, counts: np.ndarray) -> list[tuple[float, float]]:
        """The log density and the cell's value at each other peak."""
        landscape, places, own = self.landscape, np.array([place]), state[place]
        grid = np.append(self.dispersal.draws(place, counts), -own)
        grid = distinct(np.append(grid[landscape.holds(grid, places)], own))
        profile = landscape.profile(state, place, grid)
        origin = int(np.searchsorted(grid, own))
        tops, dips = _other_peaks(profile, origin)
        self.wavy[place] |= len(tops) >= _MANY_PEAKS
        tops = tops if self.wavy[place] else tops[dips > _DIP]
        return list(zip(profile[tops], grid[tops], strict=True))

    def of(self, state: np.ndarray, evaluations: int) -> Iterator[np.ndarray]:
        """The state with one cell on another peak and the rest fitted to it, the highest first."""
        dispersal, found = self.dispersal, []
        places = dispersal.rng.permutation(self.axes)
        places = places[np.argsort(~self.wavy[places], kind="stable")]
        for place in places[: evaluations // (2 * _COARSE.sum())]:
            found += [(*peak, place) for peak in self._scan(state, place, _COARSE)]
        for place in (
            fine := distinct(np.append(np.flatnonzero(self.wavy), self.periodic)).tolist()
        ):
            count = min(_FINEST, evaluations // (2 * len(fine))) // 6 + 1
            counts = np.array([4 * count, 0, count, count], np.int32)
            found += [(*peak, place) for peak in self._scan(state, place, counts)]
        for _, value, place in sorted(found, reverse=True):
            other = state.copy()
            rest = dispersal.rng.permutation(np.flatnonzero(dispersal.prospects.fittable))
            other[place] = value
            yield dispersal.fitted(other, rest[rest != place])
