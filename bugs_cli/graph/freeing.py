"""The graph of the same model as if its observations had not yet been made."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

import numpy as np

from bugs_cli.errors import BugsError
from bugs_cli.files.values import Given
from bugs_cli.graph.build import build_graph
from bugs_cli.graph.graph import Graph
from bugs_cli.graph.variables import OBSERVED
from bugs_cli.language.editing import edited
from bugs_cli.language.syntax import Logical


def _freed(graph: Graph, names: Collection[str]) -> Graph:
    data, transformations = dict(graph.builder.data), set()
    for variable in (graph.variables[name] for name in names):
        observed = variable.roles == OBSERVED
        if (given := variable.given) is not None:
            values = np.where(observed.reshape(given.array.shape), np.nan, given.array)
            data[variable.name] = Given(values, given.origin)
        for piece in variable.pieces:
            statement = piece.statement
            if isinstance(statement, Logical) and observed[piece.cells - variable.offset].all():
                transformations.add(id(statement))
    model = edited(graph.model, lambda item, _: None if id(item) in transformations else item)
    return build_graph(replace(model, data_block=()), graph.library, data)


def with_data_freed(graph: Graph) -> tuple[Graph, list[str]]:
    """Also names the variables that stay observed, since the model's shape is read from them."""
    names = [name for name, v in graph.variables.items() if (v.roles == OBSERVED).any()]
    with suppress(BugsError):
        return _freed(graph, names), []
    result, freed = graph, list[str]()
    for name in names:
        with suppress(BugsError):
            result = _freed(graph, [*freed, name])
            freed.append(name)
    return result, [name for name in names if name not in freed]
