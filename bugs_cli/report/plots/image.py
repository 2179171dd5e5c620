"""A plot as PNG, SVG or PDF."""

import io

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bugs_cli.characters import printable
from bugs_cli.report.plots.panels import Mark, Panel, Plot

# Okabe and Ito's, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
_INCHES = {"wide": (6.5, 1.9), "small": (3.2, 2.3), "square": (2.3, 2.2), "large": (8.0, 4.6)}
_LINES: dict[str, dict] = {
    "line": {"linewidth": 1.5},
    "thin": {"linewidth": 0.5, "alpha": 0.75},
    "thick": {"linewidth": 4, "solid_capstyle": "butt"},
    "dashed": {"linewidth": 0.9, "linestyle": "--"},
    "dots": {"linestyle": "", "marker": "o", "markersize": 4},
    "cloud": {"linestyle": "", "marker": ".", "markersize": 3, "alpha": 0.3, "markeredgewidth": 0},
}
_SETTINGS: dict = {
    "text.parse_math": False,  # names are users' text
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": "medium",
    "legend.frameon": False,
    "svg.hashsalt": "pybugs",  # the same plot gives the same bytes
}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def image_bytes(plot: Plot, kind: str) -> bytes:
    """`kind` is png, svg or pdf."""
    columns = min(plot.columns, len(plot.panels))
    rows = -(-len(plot.panels) // columns)
    width, height = _INCHES[plot.shape]
    first = plot.panels[0]
    if first and first.row_names:
        height = 1 + 0.22 * len(first.row_names)
    content = io.BytesIO()
    with matplotlib.rc_context(_SETTINGS):
        figure = Figure((width * columns, height * rows + 0.3), layout="constrained")
        for n, panel in enumerate(plot.panels):
            if panel:
                _draw(figure.add_subplot(rows, columns, n + 1), panel)
        handles, labels = figure.axes[0].get_legend_handles_labels()
        if labels:
            across = min(len(labels), 5)
            figure.legend(handles, labels, loc="outside upper center", ncols=across)
        figure.savefig(content, format=kind, dpi=150, metadata=_UNDATED.get(kind))
    return content.getvalue()


def _draw(axes: Axes, panel: Panel) -> None:
    for mark in panel.marks:
        _mark(axes, mark)
    axes.set_title(printable(panel.title))
    axes.set(xlabel=printable(panel.x_label), ylabel=printable(panel.y_label))
    if panel.y_range:
        axes.set_ylim(*panel.y_range)
    if names := panel.row_names:
        axes.set_yticks(-np.arange(len(names)), list(map(printable, names)))
        axes.set_ylim(0.4 - len(names), 0.6)
        axes.grid(axis="x", alpha=0.3)


def _mark(axes: Axes, mark: Mark) -> None:
    colour, label = COLOURS[mark.colour % len(COLOURS)], printable(mark.label)
    if mark.style == "band":
        low, high = mark.y
        axes.fill_between(mark.x, low, high, color=colour, alpha=0.22, linewidth=0, label=label)
    else:
        axes.plot(mark.x, mark.y, color=colour, label=label, **_LINES[mark.style])
