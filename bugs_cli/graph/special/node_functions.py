"""What borrows a stochastic node's distribution: `density`, `replicate.post`, `spatial.pred`..."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from bugs_cli.graph.evaluation.evaluator import Evaluator
from bugs_cli.graph.evaluation.stochastic import named_node
from bugs_cli.graph.folding import is_draw
from bugs_cli.graph.forward_draws import drawn
from bugs_cli.graph.plates import Plate
from bugs_cli.graph.rows import Rows, by_shape
from bugs_cli.graph.terms import density_values
from bugs_cli.graph.variables import LOGICAL, Piece, Variable
from bugs_cli.jit import ops
from bugs_cli.jit.grouping import join
from bugs_cli.jit.routines import SIDE_STREAM
from bugs_cli.jit.traced import Value, read, write
from bugs_cli.language.syntax import Call
from bugs_cli.library import bounds
from bugs_cli.library.functions.arguments import with_shape


def _log_density(plate: Plate, x: Value) -> Value:
    terms = [ops.broadcast_to(t, getattr(t, "shape", ()) or (1,)) for t in density_values(plate, x)]
    result = sum(ops.sum(term, term.ndim - 1) for term in terms)
    lower, upper = plate.support()
    for outside in [x < lower, x > upper] + [ops.floor(x) < x] * plate.distribution.discrete:
        result = ops.branch(ops.sum(outside, outside.ndim - 1), -math.inf, result)
    return result


def _log_tail(plate: Plate, x: Value, above: bool) -> Value:
    distribution, params = plate.distribution, plate.params
    if not plate.bounding:
        return bounds.log_tails(distribution, x, *params)[above]
    least, most = plate.support()
    first = ops.floor(x) + 1 if distribution.discrete else x
    ends = (
        (ops.maximum(first, least), plate.upper) if above else (plate.lower, ops.minimum(x, most))
    )
    whole = bounds.log_mass(distribution, plate.lower, plate.upper, *params)
    part = bounds.log_mass(distribution, *ends, *params)
    return ops.branch(x >= most if above else x < least, -math.inf, part - whole)


def at_value(evaluator: Evaluator, call: Call) -> Value:
    """`density`, `deviance`, `cumulative`, `R` and `hrf`."""
    plate = named_node(evaluator, call, 0, Evaluator(evaluator.scope, evaluator.rows))
    shape, name = plate.cells.shape[1:], plate.statement.distribution.name
    x = evaluator.shaped(call.arguments[1], len(shape), f"argument 2 of {call.name}")
    if x.shape[1:] != shape:
        raise evaluator.rows.error(f"the two arguments of {call.name} differ in size", call)
    if call.name not in ("density", "deviance") and not plate.distribution.has("log_cdf"):
        message = f"{call.name} needs a distribution function, and {name} has none"
        raise evaluator.rows.error(message, call)
    plate = plate.map_inputs(evaluator.imported)
    rows = max(value.shape[0] for value in (x, *plate.inputs))
    plate = replace(plate, rows=plate.rows.take(np.arange(rows)), cells=plate.cells[:rows])
    plate = plate.map_inputs(lambda value: ops.broadcast_to(value, (rows, *value.shape[1:])))
    x = ops.broadcast_to(x, plate.cells.shape)
    with np.errstate(all="ignore"):
        match call.name:
            case "deviance":
                result = -2 * _log_density(plate, x)
            case "density":
                result = ops.exp(_log_density(plate, x))
            case "hrf":
                result = ops.exp(_log_density(plate, x) - _log_tail(plate, x, above=True))
            case _:
                result = ops.exp(_log_tail(plate, x, above=call.name == "R"))
    return ops.broadcast_to(result, (rows,))


class _Redrawing(Evaluator):
    """Reads a copy of each variable, in which the unobserved nodes have been drawn afresh."""

    def at(self, rows: Rows) -> Evaluator:
        return _Redrawing(self.scope, rows)

    def read(self, variable: Variable, cells: np.ndarray) -> Value:
        copies = self.scope.redrawn
        if self.arena.known[cells].all():
            return read(self.arena, cells)
        if variable.name not in copies:
            copies[variable.name] = int(self.arena.allocate(variable.size)[0]) - variable.offset
            self.copy(variable, copies[variable.name])
        return read(self.arena, cells + copies[variable.name])

    def copy(self, variable: Variable, shift: int) -> None:
        scope, arena = self.scope, self.arena
        fixed = variable.cells[arena.known[variable.cells]]
        arena.fix(fixed + shift, arena.values[fixed])

        def compute(piece: Piece) -> None:
            value = self.at(piece.rows).computed(piece.statement, piece.cells.shape[1:])
            write(arena, piece.cells + shift, value)

        for piece in variable.pieces:
            by_shape(arena, piece.where((piece.roles == LOGICAL).all(1)), compute)
        for plate in scope.plates(variable):
            if not plate.observed:
                write(arena, plate.cells + shift, drawn(plate, ops.TracedDraws(arena, SIDE_STREAM)))


def replicate(evaluator: Evaluator, call: Call) -> Value:
    """`replicate.post`, `replicate.prior`, and the p values that compare them with the node."""
    scope, arena = evaluator.scope, evaluator.arena
    mark, kind = len(arena.definitions), _Redrawing if "prior" in call.name else Evaluator
    plate = named_node(evaluator, call, 0, kind(scope, evaluator.rows))
    fresh = drawn(plate, ops.TracedDraws(arena, SIDE_STREAM))
    draws = list(filter(is_draw, arena.definitions[mark:]))
    arena.sealed.update(draws)
    scope.replicates.append((join(cells for draw in draws for cells in draw.writes()), call))
    fresh = with_shape(fresh, plate.cells.shape[1:])
    return (
        ops.where(fresh < read(arena, plate.cells), 1.0, 0.0) if "p.value" in call.name else fresh
    )
