"""Naming nodes in messages."""

from __future__ import annotations

from collections.abc import Iterable

from bugs_cli.graph.graph import Graph
from bugs_cli.graph.plates import Plate


def name_of(graph: Graph, cell: int) -> str:
    variable = graph.variable_at(cell)
    assert variable is not None
    return variable.element(cell)


def first_node(plate: Plate) -> str:
    return plate.variable.element(plate.heads[0])


def listed(names: Iterable[str], shown: int = 4) -> str:
    """Such as "a, b and c", without repeats."""
    names = list(dict.fromkeys(names))
    if len(names) > shown:
        names[shown - 1 :] = [f"{len(names) - shown + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
