"""Several sets of data as one."""

from collections.abc import Iterable

import numpy as np

from bugs_cli.errors import BugsError, Notice
from bugs_cli.files.data.contents import Contents, shape_text
from bugs_cli.files.values import Given, Values


def merge(parts: Iterable[Contents], notices: list[Notice]) -> Values:
    """A name may recur with the same values, or fill elements that were NA or beyond the end."""
    merged: Values = {}
    for part in parts:
        for name, given in part.values.items():
            joined = _join(merged[name], given) if name in merged else given
            if joined is None:
                notices.append(_conflict(name, merged[name], given, part.format == "dump"))
            merged[name] = joined or given
    return merged


def _conflict(name: str, earlier: Given, later: Given, in_dump: bool) -> Notice:
    message = f"{name} is given twice, differently: in {earlier.origin} and in {later.origin}"
    if in_dump:
        return Notice(message, later.span, notes=("the later one is used, as in JAGS",))
    raise BugsError(message, later.span, notes=_sizes(earlier, later), hint="delete one of them")


def _join(first: Given, second: Given) -> Given | None:
    a, b = np.atleast_1d(first.array, second.array)
    if np.array_equal(a, b, equal_nan=True):
        return first
    if a.ndim != b.ndim or (a.ndim > 1 and a.shape[0] != b.shape[0]):
        return None
    shape = np.maximum(a.shape, b.shape)
    a, b = (
        np.pad(x, [(0, gap) for gap in shape - x.shape], constant_values=np.nan) for x in (a, b)
    )
    if (~np.isnan(a) & ~np.isnan(b)).any():
        return None
    return Given(np.where(np.isnan(a), b, a), f"{first.origin} and {second.origin}", first.span)


def _sizes(first: Given, second: Given) -> list[str]:
    if first.array.size == second.array.size == 1:
        return [f"it is {first.array.item():g} and then {second.array.item():g}"]
    if first.array.shape != second.array.shape:
        return [
            f"its size is {shape_text(first.array.shape)} and then {shape_text(second.array.shape)}"
        ]
    return []
