"""A plot as text, drawn in Braille dots."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from plotille import Canvas

from bugs_cli.characters import printable
from bugs_cli.report.plots.panels import Mark, Panel, Plot

COLOURS = {"blue": 34, "red": 31, "green": 32, "magenta": 35, "yellow": 33, "cyan": 36}
_SIZES = {"wide": (100, 8), "small": (48, 8), "square": (34, 8), "large": (110, 22)}
_NARROWEST = {"wide": 70, "small": 36, "square": 22, "large": 30}
_POINTS = "ox+*#@"
_KEYS = {"thick": "⠿⠿", "band": "⠂⠂⠂", "dashed": "⠂ ⠂"}
_DOTTED = {"band": 2, "dashed": 4}  # every so many dots
_GAP = 2


def plot_text(plot: Plot, width: int, colour: bool) -> str:
    fitting = max(1, (width + _GAP) // (_NARROWEST[plot.shape] + _GAP))
    panels, columns = list(plot.panels), min(plot.columns, len(plot.panels))
    if columns > fitting:
        panels, columns = [panel for panel in panels if panel], fitting
    widest, height = _SIZES[plot.shape]
    each = max(min(widest, (width + _GAP) // columns - _GAP), _NARROWEST["square"])
    lines = []
    for start in range(0, len(panels), columns):
        row = [_panel(p, each, height, colour) for p in panels[start : start + columns] if p]
        lines += [(" " * _GAP).join(parts).rstrip() for parts in zip(*row, strict=True)]
        lines.append("")
    if panels[0]:
        lines += _legend(panels[0].marks, width, colour)
    return "\n".join(lines).strip("\n")


class _Axis:
    """Maps values to the dots 0 to `dots - 1`."""

    def __init__(self, values: Sequence[np.ndarray], dots: int) -> None:
        finite = np.concatenate([part[np.isfinite(part)] for part in values])
        low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
        if high - low <= max(1e-13 * abs(low), 1e-150):
            margin = abs(low) / 10 if abs(low) > 1e-140 else 1
            low, high = low - margin, high + margin
        self.low, self.high, self.dots = low, high, dots

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.rint((values - self.low) / (self.high - self.low) * (self.dots - 1))

    def ticks(self, most: int) -> list[tuple[int, str]]:
        """Round values, each with its dot."""
        rough = (self.high - self.low) / most
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
        values = step * np.arange(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        place, size = math.floor(math.log10(step) + 1e-9), max(-self.low, self.high)
        form = f"z.{max(0, -place)}f"
        if size >= 1e9 or size < 1e-4:
            form = f"z.{max(0, math.floor(math.log10(size)) - place)}e"
        return [(int(self(value)), format(value, form)) for value in values]


def _panel(panel: Panel, width: int, height: int, colour: bool) -> list[str]:
    """Lines of one width: a heading, the canvas beside its y axis, the x axis and its labels."""
    if names := panel.row_names:
        height = len(names)
        labels = {height - 1 - n: printable(name)[: width // 2] for n, name in enumerate(names)}
        y = _Axis([np.array([0.5 - height, 0.25])], 4 * height)
    else:
        extent = [np.array(panel.y_range)] if panel.y_range else [m.y for m in panel.marks]
        y = _Axis(extent, 4 * height)
        labels = {dot // 4: text for dot, text in y.ticks(max(5, height // 3))}
    margin = max(5, *map(len, labels.values()))
    inner = max(width - margin - 1, 4)
    x = _Axis([mark.x for mark in panel.marks], 2 * inner)

    canvas = Canvas(inner, height, 0, 0, 2 * inner, 4 * height)
    for mark in panel.marks:
        _draw(canvas, mark, x, y, list(COLOURS)[mark.colour % len(COLOURS)] if colour else None)
    rows = zip(
        reversed(range(height)), canvas.plot("\n").replace("⠀", " ").split("\n"), strict=True
    )
    body = [f"{labels.get(n, ''):>{margin}}{'┤' if n in labels else '│'}{row}" for n, row in rows]

    rule, numbers = ["─"] * inner, ""
    for dot, text in x.ticks(max(3, inner // 6)):
        start = min(margin + 1 + dot // 2 - len(text) // 2, width - len(text))
        if start > len(numbers):
            rule[dot // 2], numbers = "┬", numbers.ljust(start) + text
    heading = printable(panel.title or panel.y_label)
    below = " " * (margin + 1) + printable(panel.x_label).center(inner)
    foot = [" " * margin + "└" + "".join(rule), numbers, *[below] * bool(panel.x_label)]
    return [heading[:width].ljust(width), *body, *(line[:width].ljust(width) for line in foot)]


def _draw(canvas: Canvas, mark: Mark, x: _Axis, y: _Axis, colour: str | None) -> None:
    for ys in np.atleast_2d(mark.y):
        points = np.column_stack([x(mark.x), y(ys)])
        if mark.style in ("dots", "cloud"):
            marker = _POINTS[mark.colour % len(_POINTS)] if mark.style == "dots" else None
            for across, up in np.unique(points[np.isfinite(points).all(axis=1)], axis=0).tolist():
                canvas.point(across, up, color=colour, marker=marker)
            continue
        for x0, y0, x1, y1 in _strokes(points):
            if every := _DOTTED.get(mark.style):
                for across in range(int(x0 + -x0 % every), int(x1) + 1, every):
                    canvas.point(across, np.interp(across, (x0, x1), (y0, y1)), color=colour)
                continue
            for shift in (-1, 0, 1) if mark.style == "thick" and y0 == y1 and x0 != x1 else (0,):
                canvas.line(x0, y0 + shift, x1, y1 + shift, color=colour)


def _strokes(points: np.ndarray) -> Iterator[tuple[float, ...]]:
    listed = points.tolist()
    for start, end in pairwise(listed * 2 if len(listed) == 1 else listed):
        if math.isfinite(sum(start) + sum(end)):
            yield (*start, *end)


def _legend(marks: Sequence[Mark], width: int, colour: bool) -> list[str]:
    lines, used = [""], 0
    for mark in marks:
        if not mark.label or (mark.style == "thin" and not colour):
            continue
        key = _KEYS.get(mark.style, "⠒⠒")
        key = _POINTS[mark.colour % len(_POINTS)] if mark.style == "dots" else key
        size = len(key) + len(mark.label) + 4
        if colour:
            key = f"\x1b[{list(COLOURS.values())[mark.colour % len(COLOURS)]}m{key}\x1b[0m"
        if used and used + size > width:
            lines, used = [*lines, ""], 0
        lines[-1] += f"{key} {printable(mark.label)}   "
        used += size
    return [line.rstrip() for line in lines]
