"""Warnings about what is legal but nearly always a slip."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bugs_cli.errors import Notice, nearest

if TYPE_CHECKING:
    from bugs_cli.graph.graph import Graph


def _unused_data(graph: Graph) -> list[Notice]:
    constants = {constant.name for constant in graph.model.constants}
    notices, others = [], []
    for name in graph.unused_data:
        given = graph.builder.data[name]
        if twin := nearest(name, graph.unobserved()):
            message = (
                f"the data give {name}, which the model does not use, while the model's {twin} "
                "has no data"
            )
            span = graph.builder.definers[twin][0].statement.span
            notices.append(
                Notice(
                    message,
                    span,
                    notes=(f"{name} comes from {given.origin}",),
                    hint=(
                        "if they are meant to be one variable, spell them alike: names are "
                        "case-sensitive"
                    ),
                )
            )
        elif name not in constants:
            others.append(name)
    if others:
        notices.append(Notice(f"the model does not use {', '.join(others)} from the data"))
    return notices


def find_slips(graph: Graph) -> list[Notice]:
    return _unused_data(graph)
