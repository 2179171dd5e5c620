"""`load`: everything that a run is given, read and put together."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from bugs_cli.errors import BugsError, Notice, Source
from bugs_cli.files.contents import Contents, Layout, Order
from bugs_cli.files.merging import merge
from bugs_cli.files.reading import read_contents
from bugs_cli.files.text import read_source
from bugs_cli.files.values import Given, Values
from bugs_cli.inputs import constants
from bugs_cli.inputs.dialect import decide
from bugs_cli.inputs.locating import find_model, find_named
from bugs_cli.inputs.pasted import describe_sorting, read_pasted, sort_lists
from bugs_cli.language.names import names_of
from bugs_cli.language.parser import read_model
from bugs_cli.language.syntax import Dialect, ModelText

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    Supplied = str | Path | Source | Mapping[str, ArrayLike | Given]


class Inputs(NamedTuple):
    model: ModelText
    data: Values
    inits: list[Values]
    notices: list[Notice]
    rival: ModelText | None  # JAGS's reading of the colon, if it differs and nothing decides


def load(
    model: str | Path | Source,
    data: Sequence[Supplied] = (),
    inits: Sequence[Supplied] = (),
    overrides: Mapping[str, str | float] | None = None,
    dialect: Dialect | None = None,
    columns: Sequence[str] | None = None,
    order: Order | None = None,
) -> Inputs:
    """Read a model with its data and inits.

    `data` and `inits` replace the files that the model names and the lists pasted below it.
    The returned data include the model's constants and the `overrides`.
    """
    source = model if isinstance(model, Source) else read_source(find_model(model), "model")
    reading = read_model(source)
    loader = _Loader(reading.model, overrides or {}, Layout(order, columns or ()))
    notices = loader.notices
    if reading.unclosed:
        notices.append(Notice("the model's last '}' is missing", reading.last_character()))
    pasted = read_pasted(reading, loader.layout, notices)
    for supplied, names in loader.files("data", data):
        loader.add_data(loader.read(supplied, "data", names), keep_inits=not inits)
    if pasted:
        loader.add_pasted(pasted, keep_data=not data, keep_inits=not inits)
    for supplied, names in loader.files("inits", inits):
        loader.add_inits(loader.read(supplied, "inits", names))
    values, chains = loader.finish()
    text, rival = decide(reading, dialect, loader.data or loader.inits, notices)
    return Inputs(text, values, chains, notices, rival)


class _Loader:
    def __init__(
        self, model: ModelText, overrides: Mapping[str, str | float], layout: Layout
    ) -> None:
        self.model, self.overrides, self.layout = model, overrides, layout
        self.names = names_of(model)
        self.data: list[Contents] = []
        self.inits: list[Contents] = []
        self.notices: list[Notice] = []
        constants.check_overrides(overrides, model, self.names)

    def files(
        self, kind: Literal["data", "inits"], supplied: Sequence[Supplied]
    ) -> list[tuple[Supplied, Sequence[str]]]:
        """What to read, each with the names for its columns should it have no header."""
        named = [file for file in self.model.files if file.kind == kind]
        chosen = self.layout.columns if kind == "data" else ()
        if not supplied:
            # Lists come first, as they may hold the sizes that a table without a header needs.
            named.sort(key=lambda file: kind == "data" and bool(file.names))
            return [
                (find_named(file, self.model.source.name), file.names or chosen) for file in named
            ]
        tables = {Path(file.path).name: file.names for file in named if file.names}
        only = next(iter(tables.values())) if len(tables) == 1 else ()
        return [
            (
                item,
                chosen
                or (tables.get(Path(item).name, only) if isinstance(item, str | Path) else only),
            )
            for item in supplied
        ]

    def read(self, supplied: Supplied, kind: str, columns: Sequence[str]) -> list[Contents]:
        if isinstance(supplied, Mapping):
            return [_from_arrays(supplied, f"the {kind} argument")]
        source = supplied if isinstance(supplied, Source) else read_source(supplied, f"{kind} file")
        so_far = {name: given for part in self.data for name, given in part.values.items()}
        known = constants.settle(self.model, so_far, self.overrides, partial=True)
        shapes = constants.declared_shapes(self.model, known)
        layout = Layout(self.layout.order, columns, shapes, self.names.used)
        parts = read_contents(source, layout, chains=kind == "inits")
        if kind == "data" and not any(part.values or part.unusable for part in parts):
            self.notices.append(Notice(f"the data file {source.name} holds no values"))
        return parts

    def add_data(self, parts: list[Contents], keep_inits: bool) -> None:
        if len(parts) == 1:
            self.data += parts
        else:
            self.add_pasted(parts, True, keep_inits)

    def add_pasted(self, parts: list[Contents], keep_data: bool, keep_inits: bool) -> None:
        known = {name for part in self.data for name in part.values} | set(self.overrides)
        data, inits = sort_lists(parts, self.names, known)
        data, inits = data if keep_data else [], inits if keep_inits else []
        self.data += data
        self.inits += inits
        if data or inits:
            self.notices.append(describe_sorting(data, inits))

    def add_inits(self, parts: list[Contents]) -> None:
        """Each list is a chain's. A table holds no scalars, so it adds to the list before it."""
        chains: list[Contents] = []
        for part in parts:
            if (
                chains
                and part.format == "rectangular"
                and not part.values.keys() & chains[-1].values.keys()
            ):
                chains[-1].values |= part.values
                chains[-1].notices += part.notices
            else:
                chains.append(part)
        if len(chains) > 1 and chains[0].span:
            message = f"{chains[0].span.source.name} holds initial values for {len(chains)} chains"
            self.notices.append(Notice(message, severity="note"))
        self.inits += chains

    def finish(self) -> tuple[Values, list[Values]]:
        for part in self.data + self.inits:
            for name, error in part.unusable.items():
                if name in self.names.used:
                    raise error
            self.notices += [notice for notice in part.notices if notice not in self.notices]
        merged = merge(self.data, self.notices)
        self.notices += constants.observed_by_override(self.overrides, merged, self.names)
        values = constants.settle(self.model, merged, self.overrides)
        shapes = constants.declared_shapes(self.model, values)
        for part in self.data:
            values |= {
                name: given
                for name, given in _folded(part, shapes).items()
                if values[name] is part.values[name]
            }
        return values, [part.values | _folded(part, shapes) for part in self.inits]


def _folded(part: Contents, shapes: Mapping[str, tuple[int | None, ...]]) -> Values:
    """Classic BUGS lists give a declared matrix as a flat vector, row by row."""
    if part.format != "list":
        return {}
    folded = {}
    for name, given in part.values.items():
        shape = [size or 0 for size in shapes.get(name, ())]
        if len(shape) > 1 and given.array.ndim == 1 and 0 < given.array.size == math.prod(shape):
            folded[name] = replace(given, array=given.array.reshape(shape))
    return folded


def _from_arrays(arrays: Mapping[str, Any], origin: str) -> Contents:
    contents = Contents("arrays")
    for name, value in arrays.items():
        if isinstance(value, Given):
            contents.values[name] = value
        elif not name.startswith(".RNG."):
            try:
                masked: np.ma.MaskedArray = np.ma.array(value, dtype=float, copy=True, order="C")
            except (TypeError, ValueError) as error:
                contents.unusable[name] = BugsError(
                    f"{name} in {origin} is not a rectangular array of numbers", notes=[str(error)]
                )
                continue
            contents.values[name] = Given(masked.filled(np.nan), origin)
    return contents
