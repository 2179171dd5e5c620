"""Explaining a state that a chain cannot start from, or go on from."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from bugs_cli.errors import BugsError
from bugs_cli.graph.explain import Witness, check_plate
from bugs_cli.jit.interpreter import values_of
from bugs_cli.sampling.factors import Factors


def failing_term(
    factors: Factors, memory: np.ndarray, origins: Mapping[str, str]
) -> BugsError | None:
    """The memory must hold the values of the logical nodes."""
    graph, failures = factors.logic.graph, []
    witness = Witness(graph.builder, memory, origins)
    for term in factors.terms:
        (values,) = values_of([term.kernel.value], memory)
        heads = term.kernel.writes()[0][np.broadcast_to(~np.isfinite(values), term.kernel.rows)]
        failures += term.plate.where(np.isin(term.plate.heads, heads[:1]))
    # The highest node at fault is the likeliest cause of the others.
    failures.sort(key=lambda plate: graph.depth[plate.heads[0]])
    for plate in failures:
        try:
            check_plate(graph, plate, witness)
        except BugsError as error:
            return error
    if not failures:
        return None
    plate = failures[0]
    statement = plate.statement
    return BugsError(
        f"{plate.variable.element(plate.heads[0])} has no probability under "
        f"{statement.distribution.span.text} at these values",
        statement.span,
        plate.rows.label(),
        witness.notes([statement.target, statement.distribution], plate.rows),
    )


def impossible_state(factors: Factors, memory: np.ndarray, origins: Mapping[str, str]) -> BugsError:
    found = failing_term(factors, memory, origins)
    return found or BugsError("no initial values were found at which the data are possible")


def failed_update(factors: Factors, memory: np.ndarray, cell: int, when: str) -> BugsError:
    """`cell` belongs to the update that failed, and `when` is such as "at iteration 7"."""
    if (found := failing_term(factors, memory, {"": when})) is not None:
        return found
    variable = factors.logic.graph.variable_at(cell)
    pieces = variable.pieces_at(cell) if variable else []
    return BugsError(
        f"{variable.name if variable else 'a node'} cannot be sampled {when}: "
        "its distribution given the other nodes is improper or undefined",
        pieces[0].placed.statement.span if pieces else None,
        hint="a flat or very vague prior needs data that bear on the node; try a tighter prior",
    )
