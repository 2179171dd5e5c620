"""What a plot is made of, whatever draws it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

Style = Literal["line", "thin", "thick", "dashed", "dots", "cloud", "band"]


class Mark(NamedTuple):
    """A NaN breaks a line. A band has two rows in `y`, its lower and upper edges."""

    style: Style
    x: np.ndarray
    y: np.ndarray
    colour: int = 0
    label: str = ""


class Panel(NamedTuple):
    marks: Sequence[Mark]
    title: str = ""
    x_label: str = ""
    y_label: str = ""
    y_range: tuple[float, float] | None = None
    row_names: Sequence[str] = ()  # in place of numbers, at y = 0, -1, -2, ...


class Plot(NamedTuple):
    panels: Sequence[Panel | None]  # row by row, with None for a gap
    columns: int = 1
    shape: Literal["wide", "small", "square", "large"] = "large"  # of each panel


def segments(
    style: Style, x0: np.ndarray, y0: np.ndarray, x1: np.ndarray, y1: np.ndarray, label: str = ""
) -> Mark:
    gaps = np.full(len(x0), np.nan)
    x, y = (np.column_stack([a, b, gaps]).ravel() for a, b in ((x0, x1), (y0, y1)))
    return Mark(style, x, y, label=label)
