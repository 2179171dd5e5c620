"""Expressions of one form, which differ only in their leaves, as one expression with more rows."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np

from bugs_cli.jit.ir.expressions import Node, apply, cell, const, walk


def form_of(root: Node) -> Hashable:
    places = {node: place for place, node in enumerate(walk(root))}
    return tuple((node.op, *(places[arg] for arg in node.args)) for node in places)


def stacked(roots: Sequence[Node], rows: Sequence[int], shape: tuple[int, ...] = ()) -> Node:
    """The roots share a form, and each has so many rows of this shape."""
    new: dict[Node, Node] = {}
    ends = np.cumsum(rows).tolist()
    for nodes in zip(*map(walk, roots), strict=True):
        first = nodes[0]
        if first.args:
            new[first] = apply(first.op, *(new[arg] for arg in first.args))
        elif len(first.shape) <= len(shape) and all(node is first for node in nodes):
            new[first] = first
        else:
            array = np.empty((ends[-1], *shape), first.array.dtype)
            for node, count, end in zip(nodes, rows, ends, strict=True):
                array[end - count : end] = node.array
            new[first] = cell(array) if first.op == "cell" else const(array)
    return new[roots[0]]
