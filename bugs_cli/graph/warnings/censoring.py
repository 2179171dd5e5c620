"""Warnings about bounds that do not do what they seem meant to."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from bugs_cli.errors import Notice
from bugs_cli.graph.evaluation.stochastic import as_written
from bugs_cli.graph.graph import Graph
from bugs_cli.graph.meanings.assign import Meaning
from bugs_cli.graph.plates import Plate
from bugs_cli.graph.special.observables import Within
from bugs_cli.jit.traced import Traced
from bugs_cli.language.names import operands, variables
from bugs_cli.language.syntax import Reference, Stochastic

_USE_NA = "give each censored value as NA, and its limit as the bound"
# A bound this near the end of the range, or this far out, is there only to prevent overflow.
_GUARD_NEAR, _GUARD_FAR = 0.01, 10.0


def _fixed_bounds(plate: Plate) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each bound that the data decide, and how far it lies inside the distribution's range."""
    ends = plate.distribution.support(*plate.params)
    for bound, end, sign in zip((plate.lower, plate.upper), ends, (1, -1), strict=True):
        if bound is not None and not isinstance(bound, Traced) and not isinstance(end, Traced):
            with np.errstate(invalid="ignore"):
                yield bound, sign * (bound - end)


def _with_stated_bounds(graph: Graph, plate: Plate) -> list[Plate]:
    """Observed nodes have lost their bounds, so their statement is read again."""
    pieces = (piece for piece in plate.variable.pieces if piece.statement is plate.statement)
    with graph.arena.aside():
        return [found for piece in pieces for found in as_written(graph.builder, piece)]


def bounds_on_observed_values(graph: Graph) -> Iterator[Notice]:
    censored = {
        plate.variable.name
        for plate in graph.plates
        if plate.bounding == "censored"
        and (
            any((inside > 0).any() for _, inside in _fixed_bounds(plate))
            or any(isinstance(bound, Traced) for bound in (plate.lower, plate.upper))
        )
    }
    for plate in graph.plates:
        bounds, name = plate.statement.bounds, plate.variable.name
        if not bounds or not plate.observed or plate.bounding or name in censored:
            continue
        equal = cutting = 0
        for written in _with_stated_bounds(graph, plate):
            values, seen = graph.arena.values[written.cells], graph.arena.known[written.cells]
            for bound, inside in _fixed_bounds(written):
                cutting += int((seen & (inside > 0)).sum())
                equal += int((seen & (inside > 0) & (values == bound)).sum())
        if cutting:
            yield Notice(
                f"{bounds.span.text} censors nothing, because every value of {name} that it bounds "
                "is observed" + f", and {equal} of them equal their bound" * (equal > 1),
                bounds.span,
                notes=("observed values count as exact, and their bounds are ignored",),
                hint=_USE_NA if equal else f"{_USE_NA}; to truncate the distribution, write T(,)",
            )


def intervals_of_observed_values(graph: Graph) -> Iterator[Notice]:
    if any(plate.bounding == "confined" for plate in graph.plates):
        return
    for plate in graph.plates:
        call = plate.statement.distribution
        if call.name != "dinterval" or not isinstance(plate.distribution, Within):
            continue
        value, _, upper = plate.params
        if isinstance(value, Traced) or isinstance(upper, Traced):
            continue
        if np.ptp(graph.arena.values[plate.cells]) > 0 or (value == upper).any():
            yield Notice(
                f"dinterval censors nothing, because every value of {call.arguments[0].span.text} "
                "is observed",
                call.span,
                notes=("observed values count as exact",),
                hint="give each censored value as NA, and its limit as the cut point",
            )


def intervals_without_data(graph: Graph) -> Iterator[Notice]:
    statements = [placed.statement for placed in graph.builder.statements]
    for statement in statements:
        if not isinstance(statement, Stochastic) or statement.distribution.name != "dinterval":
            continue
        name, value = statement.target.name, statement.distribution.arguments[0]
        if (
            graph.variables[name].given is None
            and isinstance(value, Reference)
            and value.name in graph.builder.data
            and name not in variables(e for other in statements for e in operands(other))
        ):
            yield Notice(
                f"dinterval censors nothing, because the data do not give {name}",
                statement.span,
                notes=(f"so an NA in {value.name} is taken as missing, not as censored",),
                hint=f"give {name} as data: how many cut points each value lies above",
            )


def _is_restricted(plate: Plate) -> bool:
    """Whether one bound holds for all the nodes, as a prior's does and a measurement's seldom."""
    found = list(_fixed_bounds(plate))
    if any((bound != bound.flat[0]).any() for bound, _ in found):
        return False
    return any(
        (inside > _GUARD_NEAR).any()
        and bound.flat[0] * (1 if bound is plate.upper else -1) < _GUARD_FAR
        for bound, inside in found
    )


def censored_priors(graph: Graph) -> Iterator[Notice]:
    suspects = [
        plate
        for plate in graph.plates
        if plate.bounding == "censored"
        and plate.distribution.has("log_cdf")
        and any(isinstance(param, Traced) for param in plate.params)
        and _is_restricted(plate)
        and graph.meanings.of(plate) == Meaning.BOUNDED
    ]
    if suspects:
        informed = graph.ancestors_of(plate for plate in graph.plates if plate.observed)
    for plate in suspects:
        if informed[plate.heads].any() and (bounds := plate.statement.bounds):
            yield Notice(
                f"{bounds.span.text} censors {plate.variable.name}, though it is a parameter whose "
                "prior has unknown parameters of its own",
                bounds.span,
                notes=("censoring counts the bounds as data, which pull on those parameters",),
                hint=f"to truncate the prior, write T{bounds.span.text[1:].lstrip()}",
            )
