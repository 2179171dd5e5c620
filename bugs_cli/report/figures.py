"""A node's figures as text, with no more digits than the Monte Carlo error supports."""

import math
from collections.abc import Mapping, Sequence

HEADINGS = ("mean", "sd", "2.5%", "97.5%", "median", "MC error", "ESS", "R-hat")
UNDEFINED = "-"
_LAST_DECIMAL = -7  # beyond this place, figures have an exponent


def figure_cells(
    row: Mapping[str, float], quantiles: Sequence[str] = ("q2.5", "q97.5", "median")
) -> list[str]:
    """One cell for each of HEADINGS, or with other `quantiles` in place of its three."""
    place = _last_place(row)
    error, of_moments = row["mcse"], place
    if place is not None and place < _LAST_DECIMAL:
        # The whole interval of a sparse node can lie many orders of magnitude below its mean.
        of_moments = _least_magnitude(error, row["sd"] / 10)
    cells = [_rounded(row[key], of_moments) for key in ("mean", "sd")]
    cells += [_rounded(row[key], place) for key in quantiles]
    return [
        *cells,
        _rounded(error, _magnitude(error) - 1 if 0 < error < math.inf else None),
        _rounded(row["ess_bulk"], 0),
        _rounded(row["rhat"], -3),
    ]


def formatted(value: float, form: str) -> str:
    return UNDEFINED if math.isnan(value) else format(value, form)


def _last_place(row: Mapping[str, float]) -> int | None:
    """The last place to show: that of the error's first digit, or the spread's second digit."""
    # Under heavy tails the error of the mean is huge, but the quantiles are still well known.
    return _least_magnitude(row["mcse"], row["sd"] / 10, (row["q97.5"] - row["q2.5"]) / 10)


def _least_magnitude(*spreads: float) -> int | None:
    return min((_magnitude(spread) for spread in spreads if 0 < spread < math.inf), default=None)


def _magnitude(value: float) -> int:
    return math.floor(math.log10(abs(value)))


def _rounded(value: float, place: int | None) -> str:
    if math.isnan(value):
        return UNDEFINED
    if place is None or math.isinf(value):
        return f"{value:.6g}"
    if place >= _LAST_DECIMAL and abs(value) < 1e9:
        return f"{value:z.{max(0, -place)}f}"
    return f"{value:.{min(max(_magnitude(value) - place, 1), 16)}e}" if value else "0"
