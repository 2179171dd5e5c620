"""Orders and patterns of sparse factors, against dense Cholesky factors."""

import numpy as np
import pytest
from posterior.maps import archipelago, planar, structure

from bugs_cli.library.linalg.sparse import minimum_degree, pattern_of


def _pattern(weights, room=10**6):
    pairs = np.tril(weights).nonzero()
    order = minimum_degree(len(weights), *pairs, room)
    return None if order is None else pattern_of(order, *pairs, room)


@pytest.mark.parametrize("seed", range(5))
def test_the_pattern_is_that_of_the_dense_factor(seed):
    weights = archipelago(np.random.default_rng(seed), [30, 8, 2, 1])
    pattern = _pattern(weights)
    assert sorted(pattern.order) == list(range(41))
    matrix = (structure(weights) + np.eye(41))[np.ix_(pattern.order, pattern.order)]
    assert pattern.keys.tolist() == np.flatnonzero(np.tril(np.linalg.cholesky(matrix), -1)).tolist()
    assert _pattern(weights, len(pattern.keys)) and not _pattern(weights, len(pattern.keys) - 1)


def test_a_tree_has_no_fill_and_a_planar_map_little():
    rng, tree = np.random.default_rng(1), np.zeros((200, 200))
    tree[np.arange(1, 200), rng.integers(np.arange(1, 200))] = 1
    assert len(_pattern(tree).keys) == 199
    assert len(_pattern(planar(rng, 1000)).keys) < 17 * 1000
