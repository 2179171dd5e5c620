"""GeoBUGS's lists of neighbours, checked and turned into pairs of areas."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bugs_cli.jit.digraph import Digraph
from bugs_cli.jit.traced import Value
from bugs_cli.library.arrays import distinct
from bugs_cli.library.parameters import Misuse


class Pairs(NamedTuple):
    """Each pair of neighbours once, counted from 0. There is one row if all rows are the same."""

    first: np.ndarray
    second: np.ndarray
    weights: np.ndarray

    def totals(self, areas: int) -> np.ndarray:
        """The sum of each area's weights."""
        sums = np.zeros((len(self.first), areas))
        for ends in (self.first, self.second):
            np.add.at(sums, (np.arange(len(ends))[:, None], ends), self.weights)
        return sums


class MarkovField(NamedTuple):
    """Rows of normal vectors, with precision matrix `precision` (`diagonal` - `dependence` W).

    W holds the weights of the pairs. A `precision` that is a matrix links several such vectors.
    """

    neighbours: Pairs
    diagonal: np.ndarray
    precision: Value
    dependence: Value = 1.0
    mean: Value = 0.0


def _rows(*arrays: np.ndarray) -> list[np.ndarray]:
    arrays = tuple(distinct(a, 1) for a in arrays)
    rows = max(map(len, arrays))
    return [np.broadcast_to(a, (rows, a.shape[-1])) for a in arrays]


def _owners(adj: np.ndarray, num: np.ndarray) -> np.ndarray:
    """For each entry of adj, the area whose list it is in."""
    if not ((num >= 0) & (np.floor(num) == num)).all():
        raise Misuse("the numbers of neighbours must be whole numbers, zero or more")
    if num.sum() != len(adj):
        raise Misuse(f"the numbers of neighbours sum to {num.sum():g}, but adj lists {len(adj)}")
    if len(wrong := adj[~((adj >= 1) & (adj <= len(num)) & (np.floor(adj) == adj))]):
        raise Misuse(f"adj names area {wrong[0]:g}, but the areas are 1 to {len(num)}")
    return np.repeat(np.arange(len(num)), num.astype(int))


def _pairs(adj: np.ndarray, weights: np.ndarray, num: np.ndarray, what: str) -> Pairs:
    i, j = _owners(adj, num), adj.astype(int) - 1
    if (i == j).any():
        raise Misuse(f"adj makes area {i[i == j][0] + 1} its own neighbour")
    forward, backward = np.lexsort((weights, j, i)), np.lexsort((weights, i, j))
    there, back = (i * len(num) + j)[forward], (j * len(num) + i)[backward]
    if (there != back).any():
        k = (there != back).argmax()
        entry = forward[k] if there[k] < back[k] else backward[k]
        a, b = i[entry] + 1, j[entry] + 1
        raise Misuse(f"adj lists area {b} as a neighbour of area {a}, but not the other way round")
    # Weights that were worked out elsewhere come rounded.
    if (apart := ~np.isclose(weights[forward], weights[backward], rtol=1e-3, atol=0)).any():
        a, b = i[forward][apart][0] + 1, j[forward][apart][0] + 1
        raise Misuse(f"{what} must be the same from area {a} to area {b} as from {b} to {a}")
    once = i[forward] < j[forward]
    mean = 0.5 * (weights[forward] + weights[backward])
    return Pairs(i[forward][once], j[forward][once], mean[once])


def pairs(adj: np.ndarray, weights: np.ndarray, num: np.ndarray, what: str = "the weight") -> Pairs:
    found = [_pairs(a, w, n, what) for a, w, n in zip(*_rows(adj, weights, num), strict=True)]
    return Pairs(*map(np.stack, zip(*found, strict=True)))


def ranks(neighbours: Pairs) -> np.ndarray:
    """The rank of each row's precision matrix: the areas less their connected components."""

    def rank(first: np.ndarray, second: np.ndarray) -> int:
        areas = int(second.max(initial=0)) + 1  # any beyond are islands, which add nothing
        component, _ = Digraph(areas, first, second).undirected().components()
        return areas - len(set(component.tolist()))

    return np.array([*map(rank, neighbours.first, neighbours.second)], float)


def dependence(c: np.ndarray, adj: np.ndarray, num: np.ndarray, m: np.ndarray) -> Pairs:
    """For a proper CAR model, the pairs with weights C_ij / M_i."""
    if c.shape[-1] != adj.shape[-1] or m.shape[-1] != num.shape[-1]:
        raise Misuse("C must be as long as adj, and M as long as num")
    if not (m > 0).all():
        raise Misuse("the elements of M must be positive")
    c, adj, num, m = _rows(c, adj, num, m)
    owners = np.stack([*map(_owners, adj, num)])
    return pairs(adj, c / np.take_along_axis(m, owners, -1), num, "C / M")


def symmetrised(c: np.ndarray, adj: np.ndarray, num: np.ndarray, m: np.ndarray) -> np.ndarray:
    """M^(-1/2) C M^(1/2), of which only the lower triangle is filled."""
    first, second, weights = dependence(c, adj, num, m)
    m, rows = _rows(m, first)[0], np.arange(len(first))[:, None]
    half = np.zeros((*m.shape, m.shape[-1]))
    np.add.at(half, (rows, second, first), weights * np.sqrt(m[rows, first] * m[rows, second]))
    return half


def spectrum_of(*args: np.ndarray) -> np.ndarray:
    """The eigenvalues of `symmetrised`. They are dear, and a model asks for them several times."""
    return _spectrum(*(tuple(map(tuple, rows.tolist())) for rows in _rows(*args)))


@lru_cache(4)
def _spectrum(*args: tuple[tuple[float, ...], ...]) -> np.ndarray:
    return np.linalg.eigvalsh(symmetrised(*map(np.array, args)))
