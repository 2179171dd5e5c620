"""Whether two stretches of the same chains can have come from one distribution.

This extends Geweke's (1992) comparison of means to the ranks and the spread of the draws.
"""

from collections.abc import Iterator

import numpy as np

from bugs_cli.analysis.diagnostics import effective_size, normal_scores, split

LEAST_COMPARED = 20  # draws a chain, on each side
FALSE_ALARMS = 1e-3  # the chance of finding a difference where there is none, over all nodes
_LEAST_SIZE = 10  # effective draws, below which a variance says little
_VALUES_AT_ONCE = 1 << 20
_MANTISSA = 2.0**40  # values that are equal to this precision differ only by rounding


def p_values(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """For each node, the p-value of the hypothesis that the two stretches have one distribution.

    Both arrays are (chains, draws, nodes). The means of the draws, of their normal scores and of
    the scores' absolute values are each put to a t test with effective sample sizes, and the three
    tests are combined by Bonferroni's rule. A node with undefined draws passes.
    """
    step = max(1, _VALUES_AT_ONCE // (len(one) * (one.shape[1] + other.shape[1])))
    found = np.ones(one.shape[2])
    for start in range(0, len(found), step):
        nodes = slice(start, start + step)
        both = np.concatenate([one[:, :, nodes], other[:, :, nodes]], axis=1).transpose(2, 0, 1)
        with np.errstate(all="ignore"):
            tests = [_t_test(*np.split(view, [one.shape[1]], axis=2)) for view in _views(both)]
        least = np.nan_to_num(tests, nan=1.0).min(axis=0)
        found[nodes] = np.where(np.isnan(both).any(axis=(1, 2)), 1.0, len(tests) * least)
    return np.minimum(found, 1.0)


def _views(draws: np.ndarray) -> Iterator[np.ndarray]:
    mantissa, exponent = np.frexp(np.ascontiguousarray(draws))
    draws = np.ldexp(np.round(mantissa * _MANTISSA) / _MANTISSA, exponent)
    yield draws - draws[:, :1, :1]  # so that the mean of a constant has no rounding error
    yield (scores := normal_scores(draws))
    yield np.abs(scores)


def _t_test(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    from scipy.special import stdtr

    sides = (one, other)
    counts = np.array([[side[0].size] for side in sides])
    varies = np.array([np.ptp(side, axis=(1, 2)) > 0 for side in sides])
    efficiency = np.where(varies, [effective_size(split(side)) for side in sides], np.nan) / counts
    # A side that is constant, perhaps by chance, is taken to mix as the other does.
    efficiency = np.where(np.isnan(efficiency), efficiency[::-1], efficiency)
    sizes = np.maximum(counts * np.fmin(efficiency, 1.0), 2.0)
    # If they agree they have one variance. The larger is the safer, unless its chains are stuck.
    variances = np.array([side.var(axis=(1, 2)) for side in sides])
    stuck = sizes < np.minimum(_LEAST_SIZE, sizes[::-1] / _LEAST_SIZE)
    chosen = np.where(stuck, -1.0, variances).argmax(axis=0), np.arange(len(one))
    error = np.sqrt(variances[chosen] * (1 / sizes).sum(axis=0))
    gap = np.abs(one.mean(axis=(1, 2)) - other.mean(axis=(1, 2)))
    two_constants = np.abs(one[:, 0, 0] - other[:, 0, 0]) > 0
    freedom = sizes[chosen] / 2  # the effective sizes are no better known than the variance
    return np.where(varies.any(axis=0), 2 * stdtr(freedom, -gap / error), ~two_constants)
