"""Random maps, as matrices of weights and as GeoBUGS's lists."""

import numpy as np
from scipy.sparse import csc_array
from scipy.sparse.linalg import spsolve
from scipy.spatial import Delaunay


def planar(rng, areas):
    """Areas around random points, with weight 1 between those that share a border."""
    weights = np.zeros((areas, areas))
    for corners in Delaunay(rng.random((areas, 2))).simplices:
        weights[np.ix_(corners, corners)] = 1
    return weights - np.eye(areas)


def archipelago(rng, sizes):
    """Unconnected regions of these sizes, with uneven weights and their areas shuffled."""
    region = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    weights = np.zeros((len(region), len(region)))
    for own in (np.flatnonzero(region == k) for k in range(len(sizes))):
        links = planar(rng, len(own)) if len(own) > 2 else 1 - np.eye(len(own))
        weights[np.ix_(own, own)] = np.tril(links * rng.uniform(0.5, 2, links.shape))
    return weights + weights.T


def lists(weights):
    linked = weights != 0
    return {"adj": linked.nonzero()[1] + 1, "w": weights[linked], "num": linked.sum(1)}


def structure(weights):
    return np.diag(weights.sum(1)) - weights


def intrinsic_draw(rng, weights):
    """From `car.normal` with precision 1, on a connected map."""
    flows = np.tril(np.sqrt(weights) * rng.normal(size=weights.shape))
    matrix = csc_array(structure(weights) + 1e-9 * np.eye(len(weights)))
    return spsolve(matrix, flows.sum(0) - flows.sum(1))
