"""Files that are read for a model that is already loaded: more inits, and new data."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from bugs_cli.errors import BugsError, Notice, Source, nearest
from bugs_cli.files.data.contents import Contents, Layout, Order, shape_text
from bugs_cli.files.data.merging import merge
from bugs_cli.files.values import Values
from bugs_cli.inputs import constants
from bugs_cli.inputs.flat import unflatten
from bugs_cli.inputs.loading import Inputs
from bugs_cli.inputs.overrides import Overrides, words_of
from bugs_cli.inputs.rows import check_rows
from bugs_cli.inputs.supplied import (
    check_usable,
    columns_in,
    for_model,
    read_chains,
    read_supplied,
)
from bugs_cli.language.names import names_of, variables
from bugs_cli.language.syntax import ModelText
from bugs_cli.library.standard import Library

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from bugs_cli.inputs.supplied import Supplied


def read_inits(
    inputs: Inputs, file: Supplied, order: Order | None, notices: list[Notice]
) -> list[Contents]:
    """Each chain's values in one more file, as `load` would have read them."""
    named = [item.names for item in inputs.model.files if item.kind == "inits" and item.names]
    layout = Layout(order, named[0] if len(named) == 1 else ())
    layout = for_model(layout, inputs.model, inputs.library, inputs.data)
    return [unflatten(chain, layout, notices) for chain in read_chains(file, layout, notices)]


def with_replaced(inputs: Inputs, arrays: Mapping[str, ArrayLike], overrides: Overrides) -> Inputs:
    """The inputs with other values for some of the data, each of the shape that it had."""
    (part,) = read_supplied(arrays, "data", Layout())
    check_usable([part], arrays, [])
    settled = {item.name for item in inputs.model.constants}.union(*map(words_of, overrides))
    settled |= variables([item.value for item in inputs.model.constants]) | columns_in(overrides)
    again = "call compile_model with the new data"
    for name, given in part.values.items():
        if name not in inputs.data:
            guess = nearest(name, inputs.data)
            hint = f"did you mean {guess}?" if guess else again
            raise BugsError(f"{name} is not among the model's data", hint=hint)
        if name in settled:
            message = f"{name} is part of an override or of a constant, which was worked out once"
            raise BugsError(message, hint=again)
        if inputs.data[name].levels:
            raise BugsError(f"{name} is a factor, whose codes go with its labels", hint=again)
        shapes = (np.atleast_1d(each.array).shape for each in (given, inputs.data[name]))
        new, old = map(shape_text, shapes)
        if new != old:
            raise BugsError(f"the new {name} has size {new}, but the old one has {old}", hint=again)
    return inputs._replace(data=inputs.data | part.values)


def read_new(
    inputs: Inputs,
    sources: Iterable[Source],
    layout: Layout,
    overrides: Overrides,
    notices: list[Notice],
) -> tuple[Values, Overrides]:
    """New inputs for a fitted model, and those of the overrides that did not rearrange them."""
    from bugs_cli.inputs.arranging import arrange_as_fitted

    model, library, data = inputs.model, inputs.library, inputs.data
    layout = for_model(layout._replace(wanted=columns_in(overrides)), model, library, {})
    files = {source: read_supplied(source, "data", layout) for source in sources}
    for source, parts in files.items():
        if not any(part.values or part.unusable for part in parts):
            raise BugsError(f"the file of new inputs {source.name} holds no values")
    parts = [part for parts in files.values() for part in parts]
    parts, rest, spent, _ = arrange_as_fitted(parts, model, library, overrides, data, notices)
    first: dict[str, Source | None] = {}
    for part in parts:
        for name in sorted(part.values.keys() - spent):
            file = part.span.source if part.span else None
            if first.setdefault(name, file) != file:
                raise BugsError(f"{name} is among the new inputs twice", part.values[name].span)
    new = _replacing(model, library, data, parts, layout, notices)
    return {name: given for name, given in new.items() if name not in spent}, rest


def read_further(
    model: ModelText,
    library: Library,
    data: Values,
    source: Source,
    layout: Layout,
    notices: list[Notice],
) -> Values:
    """The values in one more file, which are to replace some of a model's `data`."""
    layout = for_model(layout, model, library, {})
    return _replacing(model, library, data, read_supplied(source, "data", layout), layout, notices)


def _replacing(
    model: ModelText,
    library: Library,
    data: Values,
    parts: list[Contents],
    layout: Layout,
    notices: list[Notice],
) -> Values:
    check_usable(parts, names_of(model).used, notices)
    values = merge(parts, notices)
    # A size that counted the rows of the old data will count those of the new.
    counts = {
        size: f"length({name})"
        for name in sorted(values.keys() & data.keys() & names_of(model).used)
        for size in data.keys() - values.keys()
        if data[name].array.ndim == 1 and np.array_equal(data[size].array, len(data[name].array))
    }
    known = data | values
    sizes = constants.settle(replace(model, constants=()), library, known, counts, partial=True)
    notices += check_rows(parts, model, library, sizes, counts)
    layout = for_model(layout, model, library, known)
    return merge([unflatten(part, layout, notices) for part in parts], [])
