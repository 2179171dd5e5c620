"""A fitted curve with its 95% band, at the data's own inputs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bugs_cli.api.selecting import node_list
from bugs_cli.api.stored.draws import Draws
from bugs_cli.errors import BugsError, nearest
from bugs_cli.report.plots.kinds import drawable
from bugs_cli.report.plots.panels import Mark, Panel, Plot


class Noise(NamedTuple):
    variable: str
    power: float  # that gives its sd: -0.5 for a precision


def fit(
    draws: Draws,
    curves: Sequence[str],
    data: Mapping[str, np.ndarray],
    x: str,
    observed: str | None,
    noise: Noise | None,
) -> Plot:
    """Each curve's elements are matched by index with those of the data and the noise."""
    marks, curves = [], node_list(curves)
    for colour, curve in enumerate(curves):
        indices, figures = _described(draws, curve)
        inputs = _data_at(data, x, indices, curve)
        order = np.argsort(inputs)[: np.isfinite(inputs).sum()]
        if not order.size:
            raise BugsError(f"{x} has no values where {curve} has draws")
        indices, inputs, (mean, low, high) = indices[order], inputs[order], figures[:, order]
        key = colour == len(curves) - 1  # one curve's marks explain them all
        marks += [
            Mark("line", inputs, mean, colour, curve),
            Mark("band", inputs, np.array([low, high]), colour, "95% band" * key),
        ]
        if noise:
            sd = _noise_at(draws, noise, indices, curve)
            edges = np.r_[mean - sd, np.nan, mean + sd]
            label = "1 sd of the noise" * key
            marks.append(Mark("dashed", np.r_[inputs, np.nan, inputs], edges, colour, label))
        if observed:
            points = _data_at(data, observed, indices, curve)
            marks.append(Mark("dots", inputs, points, colour, observed * key))
    return Plot([Panel(marks, x_label=x, y_label=observed or "")])


def _described(draws: Draws, text: str, power: float = 1) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the elements, and rows of their means and the ends of their 95% intervals."""
    traces, figures = draws.matching(text), []
    for trace in traces:
        with np.errstate(all="ignore"):
            values = trace.values**power
        if not drawable(values).all():
            raise BugsError(f"cannot plot {text}: some draws are undefined or out of range")
        ends = np.quantile(values, [0.025, 0.975], axis=(0, 1))
        figures.append(np.vstack([values.mean(axis=(0, 1)), ends]))
    return np.concatenate([trace.nodes.indices for trace in traces]), np.hstack(figures)


def _data_at(
    data: Mapping[str, np.ndarray], name: str, indices: np.ndarray, curve: str
) -> np.ndarray:
    """A vector also serves a row or column of a matrix, along the one index that varies."""
    if name not in data:
        guess = nearest(name, data)
        raise BugsError(
            f"the data have no {name}",
            notes=[f"they hold {', '.join(list(data)[:30])}"] if data else [],
            hint=(f"did you mean {guess}? " if guess else "")
            + "--data FILE adds to them, since a saved run holds only what its model uses",
        )
    array = data[name]
    if array.ndim == 1 < indices.shape[1]:
        indices = indices[:, np.ptp(indices, axis=0) > 0]
    if not 0 < array.ndim == indices.shape[1] or ((indices > array.shape) | (indices < 1)).any():
        raise BugsError(
            f"{name} has no element for each of {curve}",
            hint="a curve is a vector such as mu or mu[1,], indexed as the data are",
        )
    return array[tuple(indices.T - 1)]


def _noise_at(draws: Draws, noise: Noise, indices: np.ndarray, curve: str) -> np.ndarray:
    """The posterior mean of the sd: one number, or one for each element of the curve."""
    own, (sds, _, _) = _described(draws, *noise)
    if len(sds) == 1:
        return sds
    found = dict(zip(map(tuple, own.tolist()), sds.tolist(), strict=True))
    wanted = list(map(tuple, indices.tolist()))
    if not all(index in found for index in wanted):
        raise BugsError(f"{noise.variable} has no draws for some elements of {curve}")
    return np.array([found[index] for index in wanted])
