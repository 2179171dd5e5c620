"""The graph of the same model as if its observations had not yet been made."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from bugs_cli.errors import BugsError, Span
from bugs_cli.files.values import Values
from bugs_cli.graph.build import build_graph
from bugs_cli.graph.graph import Graph
from bugs_cli.graph.meanings.assign import Meaning
from bugs_cli.graph.variables import OBSERVED
from bugs_cli.language.editing import edited
from bugs_cli.language.syntax import Logical


def blanked(graph: Graph, names: Iterable[str], *kept: Meaning) -> Values:
    """These variables' data, with NA for each stochastic element that has no `kept` meaning."""
    found = {}
    for variable in (graph.variables[name] for name in names):
        if (given := variable.given) is not None:
            drawn = (variable.roles == OBSERVED) & ~graph.meanings.within(variable, *kept)
            values = np.where(drawn, np.nan, given.array.ravel()).reshape(variable.shape)
            found[variable.name] = replace(given, array=values)
    return found


def transformations(graph: Graph, names: Iterable[str]) -> set[Span]:
    """The statements that compute observed elements of these variables from other data."""
    return {
        piece.statement.span
        for name in names
        for piece in graph.variables[name].pieces
        if isinstance(piece.statement, Logical) and (piece.roles == OBSERVED).any()
    }


def _freed(graph: Graph, names: Collection[str]) -> Graph:
    dropped, data = transformations(graph, names), graph.builder.data | blanked(graph, names)
    model = edited(graph.model, lambda item, _: None if item.span in dropped else item)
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
