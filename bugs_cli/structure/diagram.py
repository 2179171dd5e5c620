"""A model as a plate diagram in DOT or Mermaid: statements are nodes, and loops are plates."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from bugs_cli.errors import Span
from bugs_cli.files.values import Values
from bugs_cli.graph.dummies import dummies_of, head_reference, is_head
from bugs_cli.graph.graph import Graph
from bugs_cli.graph.meanings.assign import Meaning
from bugs_cli.graph.rows import place
from bugs_cli.language.names import may_overlap, operands, variables
from bugs_cli.language.syntax import (
    Call,
    Equation,
    Loop,
    ModelText,
    Number,
    Reference,
    Stochastic,
    walk,
)


@dataclass
class Node:
    key: str
    label: str
    kind: str  # "unknown", "observed", "logical" or "constant"


@dataclass
class Box:
    """A plate, or the whole picture. Loops with the same heading share a plate."""

    key: str
    nodes: dict[str, Node] = field(default_factory=dict)
    plates: dict[str, Box] = field(default_factory=dict)


class Diagram:
    def __init__(self, model: ModelText, data: Values, graph: Graph | None = None) -> None:
        """Without a `graph`, as when data are lacking, a node is shaded if the data name it."""
        self.top, self.data, self._count = Box(""), data, 0
        self.edges: dict[tuple[str, str], bool] = {}  # True for an edge into a logical node
        self._made = {
            s.target.name for s, _ in place(model.data_block) if not isinstance(s, Equation)
        }
        self._named: dict[str, list[tuple[Reference, Node]]] = {}
        # Logical statements come first, so that transformed data are known when met with ~.
        placed = sorted(place(model.body), key=lambda p: isinstance(p.statement, Stochastic))
        nodes, shaded = [], _with_data(graph) if graph else set()
        for statement, loops in placed:
            if isinstance(statement, Equation):
                target = head_reference(statement.head)
                self._named.update({dummy.name: [] for dummy in dummies_of(statement.head)})
            else:
                target = statement.target
            nodes.append(node := self._node(target, loops, "logical"))
            if isinstance(statement, Stochastic):
                transformed = any(other is node for _, other in self._named.get(target.name, []))
                seen = statement.span in shaded if graph else transformed or self._has_data(target)
                node.kind = "observed" if seen else "unknown"
            self._named.setdefault(target.name, []).append((target, node))
        for (statement, loops), node in zip(placed, nodes, strict=True):
            for part in (part for root in operands(statement) for part in walk(root)):
                read = head_reference(part) if isinstance(part, Call) and is_head(part) else part
                if isinstance(read, Reference) and all(read.name != k.counter for k in loops):
                    for source in self._sources(read, loops):
                        self.edges[source.key, node.key] = node.kind == "logical"

    def _new_key(self, stem: str) -> str:
        self._count += 1
        return f"{stem}{self._count}"

    def _node(self, reference: Reference, loops: tuple[Loop, ...], kind: str) -> Node:
        box = self.top
        for loop in loops:
            heading = f"{loop.counter} in {loop.values.span.text.replace(' ', '')}"
            if heading not in box.plates:
                box.plates[heading] = Box(self._new_key("plate"))
            box = box.plates[heading]
        label = reference.span.text.replace(" ", "")
        return box.nodes.setdefault(label, Node(self._new_key("n"), label, kind))

    def _has_data(self, target: Reference) -> bool:
        if target.name not in self.data:
            return target.name in self._made
        values = self.data[target.name].array
        for axis, index in enumerate((target.indices or ())[: values.ndim]):
            if isinstance(index, Number):
                chosen = np.arange(1, values.shape[axis] + 1) == index.value
                values = values.compress(chosen, axis)
        return not np.isnan(values).all()

    def _sources(self, read: Reference, loops: tuple[Loop, ...]) -> list[Node]:
        if read.name not in self._named:
            used = variables(read.indices or ())
            depth = max((k + 1 for k, loop in enumerate(loops) if loop.counter in used), default=0)
            constant = self._node(read, loops[:depth], "constant")
            self._named[read.name] = [(read._replace(indices=None), constant)]
        return [node for target, node in self._named[read.name] if may_overlap(target, read)]

    def _nested(
        self, box: Box, node: Callable[[Node], str], opening: Callable[[str, str], str], end: str
    ) -> Iterator[str]:
        yield from map(node, box.nodes.values())
        for heading, plate in box.plates.items():
            yield opening(plate.key, heading)
            yield from ("  " + line for line in self._nested(plate, node, opening, end))
            yield end

    def dot(self) -> str:
        def node(item: Node) -> str:
            return f'{item.key} [label="{_escaped(item.label, "&#")}"{_DOT_STYLES[item.kind]}]'

        def opening(key: str, heading: str) -> str:
            return f'subgraph cluster_{key} {{ label="{_escaped(heading, "&#")}"'

        lines = ["labelloc=b; labeljust=r", *self._nested(self.top, node, opening, "}")]
        lines += [
            f"{a} -> {b}{' [style=dashed]' * dashed}" for (a, b), dashed in self.edges.items()
        ]
        return "\n  ".join(["digraph model {", *lines]) + "\n}"

    def mermaid(self) -> str:
        def node(item: Node) -> str:
            return item.key + _MERMAID_SHAPES[item.kind].format(_escaped(item.label, "#"))

        def opening(key: str, heading: str) -> str:
            return f'subgraph {key} ["{_escaped(heading, "#")}"]'

        lines = list(self._nested(self.top, node, opening, "end"))
        lines += [f"{a} {'-.->' if dashed else '-->'} {b}" for (a, b), dashed in self.edges.items()]
        styles = ["classDef observed fill:#ccc", "classDef logical stroke-dasharray:4"]
        return "\n  ".join(["flowchart TD", *lines, *styles])


_DOT_STYLES = {
    "unknown": "",
    "observed": ", style=filled",
    "logical": ", style=dashed",
    "constant": ", shape=box",
}
_MERMAID_SHAPES = {
    "unknown": '(["{}"])',
    "observed": '(["{}"]):::observed',
    "logical": '(["{}"]):::logical',
    "constant": '["{}"]',
}


def _with_data(graph: Graph) -> set[Span]:
    """The statements of which the data give some node a value, or the bounds that censor it."""
    meanings = graph.meanings
    plates = [plate for plate in graph.plates if plate.observed]
    plates += [plate for plate, _ in meanings.usage.confiners]
    plates += meanings.plates(Meaning.PARTLY_OBSERVED)
    plates += [plate for plate in meanings.plates(Meaning.CENSORED) if plate.bounding == "censored"]
    return {plate.statement.span for plate in plates}


def _escaped(text: str, prefix: str) -> str:
    """Write special characters by number, since a comment in a model can put any into a label."""
    return re.sub(r"[^\w .,:()[\]+/-]", lambda match: f"{prefix}{ord(match[0])};", text)
