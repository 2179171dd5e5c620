"""Splitting the posterior into factors that have no unknown node in common."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.jit.digraph import Digraph
from bugs_cli.jit.grouping import distinct, join
from bugs_cli.posterior.factors import Factors


def connected_parts(
    factors: Factors, plates: Sequence[Plate]
) -> Iterator[tuple[Factors, list[Plate]]]:
    """Plates are joined if one term depends on both, in any of its rows. None is split."""
    definitions = list(factors.definitions)
    writes = [[plate.unknown_cells] for plate in plates] + [d.writes() for d in definitions]
    writer = np.full(factors.arena.size, -1, np.int32)
    for vertex, cells in enumerate(writes):
        writer[join(cells)] = vertex
    # What a step writes counts too: several may add to one sum, and a term adds to its own node.
    steps = [*definitions, *factors.kernels]
    met = [join(distinct(writer[c]) for c in (*step.reads(), *step.writes())) for step in steps]
    met = [vertices[vertices >= 0] for vertices in met]
    size = len(plates) + len(steps)
    tails = np.repeat(np.arange(len(plates), size), [len(vertices) for vertices in met])
    labels = Digraph(size, tails, join(met)).undirected().components()[0].tolist()
    for label in dict.fromkeys(labels[: len(plates)]):
        terms = zip(factors.terms, labels[len(writes) :], strict=True)
        own = [term for term, found in terms if found == label]
        members = [plate for plate, found in zip(plates, labels, strict=False) if found == label]
        yield Factors(factors.logic, own, factors.definitions), members
