"""Posterior weights of models, and a node's distribution averaged over them."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from bugs_cli.analysis.summary import FIGURES, Summary, summarise
from bugs_cli.files.traces import Trace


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
        {name: t.values[:, :, k].ravel() for t in own for k, name in enumerate(t.nodes.names)}
        for own in traces
    ]
    summaries = [summarise(own) for own in traces]
    counted = np.flatnonzero(weights > 0)
    return {
        name: _mixed(
            [draws[m][name] for m in counted],
            [summaries[m][name] for m in counted],
            weights[counted],
            np.asarray(errors)[counted],
        )
        for name in draws[0]
        if all(name in own for own in draws)
    }


def _mixed(
    draws: list[np.ndarray], rows: list[dict[str, float]], weights: np.ndarray, errors: np.ndarray
) -> dict[str, float]:
    each = {figure: np.array([row[figure] for row in rows]) for figure in FIGURES}
    mean = float(weights @ each["mean"])
    apart = each["mean"] - mean
    chance = np.where(each["sd"] == 0, 0, each["mcse"])
    pooled = np.concatenate(draws)
    shares = np.concatenate(
        [np.full(len(d), w / len(d)) for d, w in zip(draws, weights, strict=True)]
    )
    low, median, high = np.quantile(
        pooled, (0.025, 0.5, 0.975), weights=shares, method="inverted_cdf"
    ).tolist()

    def effective(sizes: np.ndarray) -> float:
        known = ~np.isnan(sizes)
        return float(1 / (weights[known] ** 2 / sizes[known]).sum()) if known.any() else math.nan

    return {
        "mean": mean,
        "sd": math.sqrt(weights @ (each["sd"] ** 2 + apart**2)),
        "mcse": math.sqrt(weights**2 @ (chance**2 + (apart * errors) ** 2)),
        "q2.5": low,
        "median": median,
        "q97.5": high,
        "ess_bulk": effective(each["ess_bulk"]),
        "ess_tail": effective(each["ess_tail"]),
        "rhat": float(np.fmax.reduce(each["rhat"])),
    }
