"""From the columns of a table to variables: `x`, `x[]`, `Y[,2]` and `Z[,1,3]` as headings."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bugs_cli.errors import BugsError, Span
from bugs_cli.files.data.contents import MAX_DIMENSIONS, MAX_VALUES, Contents

HEADING = r"(?<![\w.])[^\W\d_][\w.]*+[ \t]*+\[[ \t]*+(?:,[ \t]*+[0-9]{1,9}+[ \t]*+)*+\]"


class Column(NamedTuple):
    name: str
    place: tuple[int, ...]  # the indices after the first, from 1
    span: Span


def column(heading: str, span: Span) -> Column:
    if not re.fullmatch(HEADING, heading):
        return Column(heading, (), span)
    name, _, indices = heading.partition("[")
    place = tuple(map(int, re.findall("[0-9]+", indices)))
    if 0 in place or len(place) >= MAX_DIMENSIONS:
        why = "indices start at 1" if 0 in place else "it has too many indices"
        raise BugsError(f"the heading {heading} is impossible: {why}", span)
    return Column(name.strip(), place, span)


def gather(contents: Contents, table: Iterable[tuple[Column, np.ndarray]]) -> None:
    """Add the columns to `contents`. Columns of an array that the table lacks are NA."""
    parts: dict[str, dict[tuple[int, ...], np.ndarray]] = {}
    first: dict[str, Column] = {}
    for item, numbers in table:
        known = parts.setdefault(item.name, {})
        if item.place in known:
            raise BugsError(
                f"two columns are headed {_heading(item)}", item.span, hint="delete or rename one"
            )
        if len(first.setdefault(item.name, item).place) != len(item.place):
            raise BugsError(
                f"{_heading(first[item.name])} and {_heading(item)} differ in dimensions",
                item.span,
            )
        known[item.place] = numbers
    for name, known in parts.items():
        shape = (len(known[first[name].place]), *map(max, zip(*known, strict=True)))
        if math.prod(size or 1 for size in shape) > MAX_VALUES:
            raise BugsError(f"{name} would have more than {MAX_VALUES:,} values", first[name].span)
        array = np.full(shape, np.nan)
        for place, numbers in known.items():
            np.moveaxis(array, 0, -1)[tuple(index - 1 for index in place)] = numbers
        contents.add(name, array, first[name].span)


def _heading(item: Column) -> str:
    return item.name + (f"[,{','.join(map(str, item.place))}]" if item.place else "")
