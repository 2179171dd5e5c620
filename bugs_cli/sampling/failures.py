"""Explaining a state that a chain cannot start from, or go on from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from bugs_cli.errors import BugsError, Notice
from bugs_cli.files.values import Values
from bugs_cli.graph.checks.values import check_plate
from bugs_cli.graph.evaluation.witness import Witness, number
from bugs_cli.graph.graph import Graph
from bugs_cli.graph.plates import Plate
from bugs_cli.jit.interpreter import values_of
from bugs_cli.jit.routines import FAULT
from bugs_cli.language.syntax import Logical, Stochastic
from bugs_cli.posterior.factors import Factors
from bugs_cli.wording import listed


def failing_term(
    factors: Factors, memory: np.ndarray, origins: Mapping[str, str]
) -> BugsError | None:
    """An error that explains a term with no probability, if there is one.

    The memory must hold the values of the logical nodes.
    """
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
            check_plate(plate, witness)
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


def moved_inits(
    graph: Graph, cells: np.ndarray, inits: Values, memory: np.ndarray, fault: BugsError
) -> Notice:
    """The warning that these cells could not start where they were told to, and why."""
    named = listed((f"{graph.name_at(cell)} = {number(memory[cell])}" for cell in cells), 5)
    first = next(filter(None, map(graph.variable_at, cells)))
    return Notice(
        f"the initial values from {inits[first.name].origin} are impossible, so some were moved",
        fault.notice.span,
        fault.notice.label,
        (fault.notice.message, f"the chain starts instead with {named}"),
        "correct them, or leave them out: missing ones are generated",
    )


def undefined_draws(
    graph: Graph, forward: Sequence[Plate], cell: int, memory: np.ndarray | None
) -> Notice:
    """The warning that a monitored cell is sometimes NaN. `memory` is a state in which it is."""
    message = f"{graph.name_at(cell) or 'a node'} is undefined in some draws"
    if (piece := graph.piece_at(cell)) is None:
        return Notice(message)
    statement, rows = piece.statement, piece.rows
    notes: list[str] = []
    if memory is not None:
        witness = Witness(graph.builder, memory, {"": "in one such draw"})
        undefined = graph.ancestors(np.array([cell])) & np.isnan(memory[: graph.size])
        causes = [part for p in forward for part in p.where(undefined[p.heads])]
        try:
            for plate in sorted(causes, key=lambda plate: graph.depth[plate.heads].min()):
                check_plate(plate, witness)
        except BugsError as error:
            cause = error.notice
            return Notice(message, cause.span, cause.label, (cause.message, *cause.notes))
        notes = witness.notes([statement.value], rows) if isinstance(statement, Logical) else []
    return Notice(message, statement.span, rows.label(), tuple(notes))


def failed_update(factors: Factors, memory: np.ndarray, cell: int, when: str) -> BugsError:
    """`cell` belongs to the update that failed, and `when` is such as "at iteration 7"."""
    if (found := failing_term(factors, memory, {"": when})) is not None:
        return found
    graph = factors.logic.graph
    fault = f"cannot be sampled {when}: its distribution given the others is improper or undefined"
    hint = "a flat or very vague prior needs data that bear on the node; try a tighter prior"
    if (piece := graph.piece_at(cell)) is None or not isinstance(piece.statement, Stochastic):
        return BugsError(f"a node {fault}", hint=hint)
    variable, statement, rows = piece.variable, piece.statement, piece.rows
    # Where several nodes have failed, `cell` is only the mean of their cells.
    exact = memory[FAULT] == 1 or variable.size == 1
    witness = Witness(graph.builder, memory, {"": when})
    return BugsError(
        f"{variable.element(cell) if exact else variable.name} {fault}",
        statement.span,
        rows.label() if exact else "",
        witness.notes([statement.target, statement.distribution], rows),
        hint,
    )
