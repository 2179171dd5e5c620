"""The plots that need nothing but draws."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bugs_cli.analysis import curves
from bugs_cli.api.notices import Tell
from bugs_cli.errors import BugsError, Notice
from bugs_cli.files.draws.traces import Trace
from bugs_cli.report.plots.panels import Mark, Panel, Plot, segments
from bugs_cli.wording import listed

LAGS = 50
_MOST_POINTS = 2000  # of one chain's trace, or in one scatter
_MOST_BARS = 60
_LARGEST = 1e150  # axes need room for differences and squares


class Series(NamedTuple):
    name: str
    draws: np.ndarray  # (chains, draws)
    iterations: range


def trace(nodes: Sequence[Series]) -> Plot:
    panels = []
    for name, draws, kept in nodes:
        marks = []
        for n, chain in enumerate(draws):
            shown = _extremes(chain)
            label = f"chain {n + 1}" if 1 < len(draws) <= 8 else ""
            marks.append(Mark("thin", kept.start + kept.step * shown, chain[shown], n, label))
        panels.append(Panel(marks, name, "iteration"))
    return Plot(panels, 1 if len(nodes) <= 4 else 2, "wide")


def density(nodes: Sequence[Series]) -> Plot:
    return Plot([_marginal(node)._replace(title=node.name) for node in nodes], 3, "small")


def autocorrelation(nodes: Sequence[Series]) -> Plot:
    panels = []
    for name, draws, kept in nodes:
        correlations = curves.autocorrelation(draws, LAGS)
        lags = np.arange(len(correlations))
        title = f"{name} (never changes)" if np.isnan(correlations[0]) else name
        axis = "lag" if kept.step == 1 else f"lag, in steps of {kept.step}"
        bars = segments("line", lags, np.zeros(len(lags)), lags, correlations)
        panels.append(Panel([bars], title, axis, y_range=(min(-0.2, correlations.min()), 1)))
    return Plot(panels, 3, "small")


def caterpillar(nodes: Sequence[Series]) -> Plot:
    levels = [0.025, 0.25, 0.5, 0.75, 0.975]
    low, first, median, third, high = np.array([np.quantile(n.draws, levels) for n in nodes]).T
    rows = -np.arange(len(nodes))
    marks = [
        segments("line", low, rows, high, rows, "95% interval"),
        segments("thick", first, rows, third, rows, "50% interval"),
        Mark("dots", median, rows, 1, "median"),
    ]
    return Plot([Panel(marks, row_names=[node.name for node in nodes])])


def pairs(nodes: Sequence[Series]) -> Plot:
    """Scatters below the diagonal, and on it each node's density."""
    if len(nodes) < 2:
        raise BugsError("a pairs plot needs two nodes or more")
    if len({node.iterations for node in nodes}) > 1:
        raise BugsError("these nodes were monitored at different iterations, so have no pairs")
    size = nodes[0].draws.size
    shown = np.linspace(0, size - 1, min(size, _MOST_POINTS)).astype(int)
    panels: list[Panel | None] = []
    for i, down in enumerate(nodes):
        for across in nodes[:i]:
            cloud = Mark("cloud", across.draws.ravel()[shown], down.draws.ravel()[shown])
            panels.append(Panel([cloud], x_label=across.name, y_label=down.name))
        panels += [_marginal(down)._replace(x_label=down.name), *[None] * (len(nodes) - i - 1)]
    return Plot(panels, len(nodes), "square")


# Each kind, with the most nodes that it shows.
KINDS = {
    "trace": (trace, 24),
    "density": (density, 24),
    "autocorrelation": (autocorrelation, 24),
    "caterpillar": (caterpillar, 200),
    "pairs": (pairs, 6),
}


def plot_of(kind: str, traces: Sequence[Trace], tell: Tell) -> Plot:
    make, most = KINDS[kind]
    nodes, undefined = [], []
    for chosen, values, iterations in traces:
        for n, sound in enumerate(drawable(values).tolist()):
            if sound:
                nodes.append(Series(chosen.names[n], values[:, :, n], iterations))
            else:
                undefined.append(chosen.names[n])
    if undefined:
        message = f"cannot plot {listed(undefined, 2)}: some draws are undefined or too large"
        if not nodes:
            raise BugsError(message)
        tell(Notice(message))
    if len(nodes) > most:
        message = f"only the first {most} of {len(nodes)} nodes are shown"
        tell(Notice(message, hint="name the nodes that you want", severity="note"))
    return make(nodes[:most])


def drawable(values: np.ndarray) -> np.ndarray:
    """For each node of a (chains, draws, nodes) array."""
    return np.maximum(values.max(axis=(0, 1)), -values.min(axis=(0, 1))) < _LARGEST


def _marginal(node: Series) -> Panel:
    draws = node.draws.ravel()
    span = np.ptp(draws)
    if span < 1 / _LARGEST or (span <= _MOST_BARS and (draws == draws.round()).all()):
        values, counts = np.unique(draws, return_counts=True)
        shares = counts / draws.size
        bars = segments("thick", values, np.zeros(len(values)), values, shares)
        return Panel([bars], y_label="probability", y_range=(0, 1.05 * shares.max()))
    x, y = curves.density(draws)
    return Panel([Mark("line", x, y)], y_label="density", y_range=(0, 1.05 * y.max()))


def _extremes(chain: np.ndarray) -> np.ndarray:
    """The positions of the lowest and highest draw in each short stretch: no excursion is lost."""
    if len(chain) <= _MOST_POINTS:
        return np.arange(len(chain))
    width = -(-2 * len(chain) // _MOST_POINTS)
    stretches = np.pad(chain, (0, -len(chain) % width), "edge").reshape(-1, width)
    starts = width * np.arange(len(stretches))
    return np.unique([starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1)])
