"""Splitting the posterior into factors that have no unknown node in common."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.jit.digraph import Digraph
from bugs_cli.jit.grouping import distinct, join
from bugs_cli.posterior.factors import Conditional, Factors


def connected_parts(
    factors: Factors, plates: Sequence[Plate]
) -> Iterator[tuple[Factors, list[Plate]]]:
    """Each connected set of the plates, with the terms that depend on it.

    Two plates are connected if one term or definition reads both, in any of its rows, so a plate
    is never split. The vertices of the graph are the plates, then the definitions, then the terms.
    """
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


def connected_sets(conditional: Conditional) -> tuple[np.ndarray, list[np.ndarray]]:
    """Number the sets of its cells that terms join. Returns each cell's set, and each row's."""
    component, _ = conditional.influence.undirected().components()
    found, sets = np.unique(component[conditional.cells], return_inverse=True)
    return sets, np.split(np.searchsorted(found, component), conditional.row_starts[:-1])[1:]
