"""Bayesian model averaging (Hoeting, Madigan, Raftery and Volinsky, 1999).

Each model is sampled separately, and the draws are mixed by the models' posterior weights. The
Monte Carlo error includes that of the weights.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bugs_cli.analysis.diagnostics import LEAST_DRAWS, effective_size, normal_scores, split
from bugs_cli.analysis.summary import FIGURES, Summary, summarise
from bugs_cli.files.draws.traces import Trace


class _Draws(NamedTuple):
    values: np.ndarray  # (chains, draws) of one node in one model
    iterations: range


def posterior_weights(log_evidence: Sequence[float], prior: Sequence[float]) -> np.ndarray:
    with np.errstate(divide="ignore"):
        logs = np.add(log_evidence, np.log(prior))
    weights = np.exp(logs - logs.max())
    return weights / weights.sum()


def average(
    traces: Sequence[Sequence[Trace]], weights: np.ndarray, errors: Sequence[float]
) -> Summary:
    """The figures of the mixture, for each node that every model's traces hold.

    `errors` are those of the log evidences: through the weights they add to the Monte Carlo error.
    """
    draws = [
        {
            name: _Draws(trace.values[:, :, k], trace.iterations)
            for trace in own
            for k, name in enumerate(trace.nodes.names)
        }
        for own in traces
    ]
    counted = np.flatnonzero(weights > 0)
    summaries = [summarise(traces[m]) for m in counted.tolist()]
    return {
        name: _mixed(
            [draws[m][name] for m in counted],
            [summary[name] for summary in summaries],
            weights[counted],
            np.asarray(errors)[counted],
        )
        for name in draws[0]
        if all(name in own for own in draws)
    }


@np.errstate(all="ignore")
def _mixed(
    draws: list[_Draws], rows: list[dict[str, float]], weights: np.ndarray, errors: np.ndarray
) -> dict[str, float]:
    each = {figure: np.array([row[figure] for row in rows]) for figure in FIGURES}
    means = each["mean"]
    mean = float(means[0] if (means == means[0]).all() else weights @ means)
    apart = means - mean
    sd = math.hypot(*np.sqrt(weights) * np.hypot(each["sd"], apart))
    of_weights = math.hypot(*weights * apart * errors)
    pooled = np.concatenate([own.values.ravel() for own in draws])
    sizes = [own.values.size for own in draws]
    low, median, high = np.quantile(
        pooled,
        (0.025, 0.5, 0.975),
        weights=np.repeat(weights / sizes, sizes),
        method="inverted_cdf",
    ).tolist()

    moving = np.flatnonzero(each["sd"] != 0)
    of_draws, bulk, tail = 0.0, math.nan, math.nan
    if len(moving):
        of_draws, bulk, tail = _errors([draws[m] for m in moving], weights[moving], sd)
    if np.isnan(each["mcse"][moving]).any():
        of_draws = bulk = tail = math.nan

    def effective(error: float) -> float:
        return float(1 / np.square(np.hypot(error, np.divide(of_weights, sd))))

    return {
        "mean": mean,
        "sd": sd,
        "mcse": math.hypot(of_draws, of_weights),
        "q2.5": low,
        "median": median,
        "q97.5": high,
        "ess_bulk": effective(bulk),
        "ess_tail": effective(tail),
        "rhat": float(np.fmax.reduce(each["rhat"])),
    }


def _errors(draws: list[_Draws], weights: np.ndarray, unit: float) -> tuple[float, float, float]:
    """The Monte Carlo error of the weighted mean, and in sds those of the bulk and of the tails.

    Models that are run from one seed err together. So their draws are added up iteration by
    iteration, and the errors are those of that one series.
    """
    starts = _starts([own.iterations for own in draws])
    length = max(start + own.values.shape[1] for start, own in zip(starts, draws, strict=True))
    if length < LEAST_DRAWS:
        return math.nan, math.nan, math.nan
    sums = np.zeros((4, max(len(own.values) for own in draws), length))
    for (values, _), weight, start in zip(draws, weights, starts, strict=True):
        tails = (values <= edge for edge in np.quantile(values, (0.05, 0.95)))
        series = np.stack([values / unit, normal_scores(values[None])[0], *tails])
        series -= series.mean(axis=(1, 2), keepdims=True)
        spreads = series[1:].std(axis=(1, 2), keepdims=True)
        series[1:] /= np.where(spreads > 0, spreads, 1)
        sums[:, : len(values), start : start + values.shape[1]] += series * weight / values.size
    found = sums[0].size * sums.std(axis=(1, 2)) / np.sqrt(effective_size(split(sums)))
    return found[0] * unit, found[1], np.fmax(found[2], found[3])


def _starts(iterations: list[range]) -> list[int]:
    """Where each model's draws begin among them all, with no gaps between those that are apart."""
    starts, end = [0] * len(iterations), 0
    order = sorted(range(len(iterations)), key=lambda m: iterations[m].start)
    for earlier, m in zip([order[0], *order], order, strict=False):
        later = (iterations[m].start - iterations[earlier].start) // iterations[m].step
        starts[m] = min(starts[earlier] + later, end)
        end = max(end, starts[m] + len(iterations[m]))
    return starts
