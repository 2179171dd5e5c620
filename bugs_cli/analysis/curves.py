"""Curves that describe one node's draws."""

import math

import numpy as np

from bugs_cli.analysis.diagnostics import autocovariance

_GRID = 512
_TAIL = 0.002  # the share cut from a very long tail, which would squeeze the rest into a spike


def density(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A Gaussian kernel density estimate on a grid, for finite draws that are not all equal.

    The bandwidth follows Silverman's (1986) rule. The estimate is reflected at its ends, so that it
    neither sags at a bound nor spills over it.
    """
    least, low, first, third, high, most = np.quantile(draws, [0, _TAIL, 0.25, 0.75, 1 - _TAIL, 1])
    reach = (high - low) / 4 or math.inf
    ends = (least if low - least < reach else low, most if most - high < reach else high)
    counts, edges = np.histogram((draws - ends[0]) / (ends[1] - ends[0]), _GRID, (0, 1))
    step = (ends[1] - ends[0]) / _GRID
    spread = min(float(np.std(draws / step)), (third - first) / step / 1.34 or math.inf)
    width = min(max(0.9 * spread * draws.size**-0.2, 0.5), _GRID / 5)  # Silverman's rule, in bins
    half = math.ceil(4 * width)
    kernel = np.exp(-0.5 * (np.arange(-half, half + 1) / width) ** 2)
    smooth = np.convolve(np.pad(counts, half, "symmetric"), kernel / kernel.sum(), "valid")
    return ends[0] + (edges[:-1] * _GRID + 0.5) * step, smooth / (draws.size * step)


def autocorrelation(chains: np.ndarray, most_lags: int) -> np.ndarray:
    """The autocorrelation of (chains, draws) at lags 0, 1, ..., pooled over the chains.

    It is NaN if the draws never change.
    """
    with np.errstate(all="ignore"):
        centred = chains - chains.mean(axis=1, keepdims=True)
        centred[(chains == chains[:, :1]).all(axis=1)] = 0
        centred /= np.abs(centred).max()
        sums = autocovariance(centred[None])[0, : most_lags + 1]
        return sums / sums[0]
