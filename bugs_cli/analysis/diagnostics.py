"""R-hat and effective sample sizes (Vehtari, Gelman, Simpson, Carpenter and Bürkner, 2021).

Arrays here are (nodes, chains, draws). Results have one figure for each node, which is NaN where it
is undefined.
"""

import math
from functools import lru_cache

import numpy as np

LEAST_DRAWS = 6  # each half of a chain needs three for an autocorrelation
_DIRECT_LAGS = 17


def split(draws: np.ndarray) -> np.ndarray:
    """Cut each chain in two, so that a drift within it shows as a difference between its halves."""
    half = draws.shape[2] // 2
    return np.concatenate([draws[:, :, :half], draws[:, :, -half:]], axis=1)


def normal_scores(draws: np.ndarray) -> np.ndarray:
    """The normal quantile of each draw's rank over all chains; tied draws share their mean rank."""
    pooled = draws.reshape(len(draws), -1)
    size = pooled.shape[1]
    order = pooled.argsort(axis=1)
    order += size * np.arange(len(draws))[:, None]  # flat indices are the quickest kind
    ordered = pooled.ravel()[order]
    differs = ordered[:, 1:] != ordered[:, :-1]
    position = np.arange(size)
    if differs.all():
        twice_rank = 2 * position[None, :]
    else:
        edge = np.ones((len(draws), 1), bool)
        starts = np.where(np.hstack([edge, differs]), position, 0)
        ends = np.where(np.hstack([differs, edge]), position, size)
        twice_rank = np.maximum.accumulate(starts, axis=1)
        twice_rank += np.minimum.accumulate(ends[:, ::-1], axis=1)[:, ::-1]
    scores = np.empty(pooled.size)
    scores[order] = _score_table(size)[twice_rank]
    return scores.reshape(draws.shape)


@lru_cache(maxsize=1)
def _score_table(size: int) -> np.ndarray:
    """The scores of the ranks 1, 1.5, 2, ... `size`.

    Inverting a table of the cdf is good to 1e-6, and much quicker than importing scipy.
    """
    grid = np.linspace(-7, 0, 4096)
    log_cdf = np.log([math.erfc(-z / math.sqrt(2)) / 2 for z in grid.tolist()])
    lower = np.interp(np.log((np.arange(size) / 2 + 5 / 8) / (size + 1 / 4)), log_cdf, grid)
    return np.concatenate([lower, -lower[-2::-1]])


def scale_reduction(halves: np.ndarray) -> np.ndarray:
    """The classic R-hat of chains that are already split."""
    length = halves.shape[2]
    within = halves.var(axis=2, ddof=1).mean(axis=1)
    between = halves.mean(axis=2).var(axis=1, ddof=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = between / within
    # Where every half is constant, what is left of the variance within them is rounding.
    return np.sqrt((length - 1) / length + np.where(ratio > 1e24, np.inf, ratio))


def effective_size(halves: np.ndarray) -> np.ndarray:
    """The effective sample size of split chains, by Geyer's (1992) initial monotone sequence."""
    _, chains, length = halves.shape
    means = halves.mean(axis=2, keepdims=True)
    centred, between = halves - means, means.var(axis=1, ddof=1)
    lags = 2 * max(0, (length - 4) // 2) + 1  # the last few are too noisy to use

    # A chain that mixes well needs only its first lags, which cost far less than a transform.
    products = [
        np.vecdot(centred[:, :, lag:], centred[:, :, : length - lag])
        for lag in range(min(lags, _DIRECT_LAGS))
    ]
    covariance = np.stack(products, axis=2).mean(axis=1) / length
    time, unfinished = _correlation_time(covariance, between, length)
    if lags > _DIRECT_LAGS and unfinished.any():
        covariance = autocovariance(centred[unfinished])[:, :lags]
        time[unfinished], _ = _correlation_time(covariance, between[unfinished], length)
    return chains * length / np.maximum(time, 1 / math.log10(chains * length))


def _correlation_time(
    covariance: np.ndarray, between: np.ndarray, length: int
) -> tuple[np.ndarray, np.ndarray]:
    """The integrated autocorrelation time, from the autocovariances at an odd number of lags.

    The second result marks the nodes whose correlations are still positive at the last lag.
    """
    within = covariance[:, :1] * length / (length - 1)
    total = covariance[:, :1] + between
    with np.errstate(divide="ignore", invalid="ignore"):
        correlation = 1 - (within - covariance) / total
    correlation[:, 0] = 1
    pairs = correlation[:, :-1:2] + correlation[:, 1::2]
    positive = np.logical_and.accumulate(pairs > 0, axis=1)
    time = 2 * np.where(positive, np.minimum.accumulate(pairs, axis=1), 0).sum(axis=1) - 1
    time += np.maximum(correlation[np.arange(len(time)), 2 * positive.sum(axis=1)], 0)
    return np.where(total[:, 0] > 0, time, np.nan), np.asarray(positive.all(axis=1))


def autocovariance(centred: np.ndarray) -> np.ndarray:
    """The autocovariance at every lag, averaged over the chains."""
    length = centred.shape[2]
    # Padding to twice the length stops lags from wrapping round; these sizes transform quickly.
    unit = 1 << max(0, (2 * length).bit_length() - 3)
    padded = next(k * unit for k in (4, 5, 6, 8) if k * unit >= 2 * length)
    spectrum = np.fft.rfft(centred, padded)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
    return np.fft.irfft(power, padded)[:, :length] / length
