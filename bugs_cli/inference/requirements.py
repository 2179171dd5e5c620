"""What a model must be to have a joint density, and an evidence."""

from __future__ import annotations

import numpy as np

from bugs_cli.errors import BugsError
from bugs_cli.graph.graph import Graph
from bugs_cli.graph.plates import Plate
from bugs_cli.graph.special.observables import Total
from bugs_cli.graph.statements import right_side
from bugs_cli.jit.grouping import join
from bugs_cli.jit.interpreter import values_of
from bugs_cli.jit.ir.expressions import cells_in
from bugs_cli.jit.traced import Traced, Value
from bugs_cli.language.syntax import Call, Logical, Stochastic, walk
from bugs_cli.posterior.roles import cells_of
from bugs_cli.sampling.engine import Engine


def refuse_cuts_and_cycles(engine: Engine, result: str) -> None:
    """Refuse a model without a joint density. `result` completes "the model has no ..."."""
    graph, roles = engine.graph, engine.roles
    for plate in graph.plates:
        for part in plate.where(graph.cycles[plate.heads] >= 0):
            raise BugsError(
                f"the model has no {result}, because {part.first_node} is on a cycle",
                part.statement.span,
                notes=["distributions that refer to each other do not multiply to a joint density"],
            )
    informing = join(plate.heads for plate in (*roles.observed, *roles.free, *roles.integrated))
    if graph.ancestors(informing)[graph.cuts].any():
        raise _cut_error(graph, result)


def require_joint(engine: Engine, result: str) -> None:
    """Refuse those too whose joint density cannot be computed."""
    refuse_cuts_and_cycles(engine, result)
    roles, parents = engine.roles, engine.factors.logic.parents
    continuous = cells_of(plate for plate in roles.free if not plate.distribution.discrete)
    for plate in (*roles.observed, *roles.free):
        name = plate.statement.distribution.name
        if isinstance(plate.distribution, Total) and parents(plate.params[0])[continuous].any():
            raise BugsError(
                f"the {result} cannot be computed, because {plate.first_node} fixes a sum of "
                "continuous unknowns",
                plate.statement.span,
                hint="define one of the terms as the total less the others",
            )
        if plate.distribution.constraint == "fixed total" and not plate.observed:
            raise BugsError(
                f"the {result} cannot be computed, because the unobserved {name} counts at "
                f"{plate.first_node} cannot be summed out",
                plate.statement.span,
                hint="write them as a sequence of dbin nodes",
            )


def _cut_error(graph: Graph, result: str) -> BugsError:
    statements = [p.statement for v in graph.variables.values() for p in v.pieces]
    statement, call = next(
        (statement, part)
        for statement in statements
        if isinstance(statement, Logical | Stochastic)
        for part in walk(right_side(statement))
        if isinstance(part, Call) and part.name == "cut"
    )
    return BugsError(
        f"the model has no {result}, because {statement.target.span.text} uses {call.span.text}",
        call.span,
        notes=["cut stops information from flowing back, which no joint density does"],
    )


def improper_priors(engine: Engine) -> list[Plate]:
    return [p for p in engine.roles.free if not p.distribution.proper and flat_width(p) is None]


def with_fixed_inputs(plate: Plate) -> Plate | None:
    """The plate with its parameters and bounds as numbers, unless any is unknown."""
    traced = [value for value in plate.inputs if isinstance(value, Traced)]
    if not all(v.arena.known[leaf.array].all() for v in traced for leaf in cells_in(v.node)):
        return None

    def numbers(value: Value) -> Value:
        if not isinstance(value, Traced):
            return value
        return np.broadcast_to(values_of([value.node], value.arena.values)[0], value.shape)

    return plate.map_inputs(numbers)


def flat_width(plate: Plate) -> np.ndarray | None:
    """The width of each row's range for `dflat` between fixed finite bounds, which is uniform."""
    fixed = with_fixed_inputs(plate)
    if fixed is None or fixed.params or fixed.lower is None or fixed.upper is None:
        return None
    width = fixed.upper - fixed.lower
    return width if np.isfinite(width).all() else None


def require_evidence(engine: Engine) -> None:
    require_joint(engine, "evidence")
    for plate in improper_priors(engine):
        call = plate.statement.distribution
        raise BugsError(
            f"the model has no evidence, because the prior of {plate.first_node} is improper",
            call.span,
            notes=[f"{call.name} does not integrate to 1, so the evidence could be any number"],
            hint="give it a proper prior that covers the values you think possible",
        )
    engine.graph.meanings.require_certain("the evidence")
    if not engine.graph.meanings.has_data:
        raise BugsError("the model has no evidence, because it has no observed nodes")
