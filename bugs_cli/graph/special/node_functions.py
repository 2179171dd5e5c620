"""What borrows a stochastic node's distribution: `density`, `replicate.post`, `spatial.pred`..."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from bugs_cli import library
from bugs_cli.graph.expressions import Evaluator, with_shape
from bugs_cli.graph.folding import is_draw
from bugs_cli.graph.forward_draws import drawn
from bugs_cli.graph.plates import Plate, plate_of
from bugs_cli.graph.rows import Rows, by_shape
from bugs_cli.graph.terms import density_values
from bugs_cli.graph.variables import LOGICAL, Piece, Variable
from bugs_cli.jit import ops
from bugs_cli.jit.grouping import join
from bugs_cli.jit.routines import SIDE_STREAM
from bugs_cli.jit.traced import Value, read, write
from bugs_cli.language.syntax import Call, Logical, Reference, Stochastic
from bugs_cli.library import bounds
from bugs_cli.library.arrays import flat
from bugs_cli.library.registry import Distribution


def _node(evaluator: Evaluator, call: Call, position: int, parents: Evaluator) -> Plate:
    """For each row, the node that an argument names, with its parameters as `parents` sees them."""
    builder, named, piece = evaluator.builder, call.arguments[position], None
    if isinstance(named, Reference) and named.name not in evaluator.rows.counters:
        variable = builder.variable(named)
        cells, choice = Evaluator(builder, evaluator.rows).locate(variable, named)
        cells = np.broadcast_to(flat(cells), (evaluator.rows.count, flat(cells).shape[1]))
        piece = variable.rows_defining(cells[:, 0], Stochastic) if choice is None else None
    if piece is None or not np.array_equal(flat(piece.cells), cells):
        message = (
            f"argument {position + 1} of {call.name} must be one whole node that is defined "
            f"with ~, which {named.span.text} is not"
        )
        raise evaluator.error(message, named)
    statement = piece.placed.statement
    assert isinstance(statement, Stochastic)
    if builder.is_observable(statement):
        message = f"{call.name} needs a distribution, and {statement.distribution.name} is none"
        raise evaluator.error(message, named)
    if statement.span in builder.borrowing:
        message = f"the distribution of {variable.name} is defined in terms of itself"
        raise evaluator.error(message, call)
    builder.borrowing.append(statement.span)
    try:
        plate = plate_of(parents.at(piece.rows), variable, piece)
    finally:
        builder.borrowing.pop()
    # Censoring tells of one value, and is no part of the distribution.
    censored = plate.bounding == "censored"
    return replace(plate, lower=None, upper=None, bounding="") if censored else plate


def prediction(evaluator: Evaluator, call: Call) -> tuple[Distribution, list[Value]]:
    """The distribution of `spatial.pred` or `spatial.unipred`, and the parameters of its field."""
    field = _node(evaluator, call, 3, evaluator)
    found = library.distributions_named(f"{call.name}/{field.distribution.names[0]}")
    if not found:
        message = (
            f"{call.name} predicts from spatial.exp, spatial.disc or spatial.matern, but "
            f"{call.arguments[3].span.text} is from {field.statement.distribution.name}"
        )
        raise evaluator.error(message, call.arguments[3])
    return found[0], list(field.params)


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
    plate = _node(evaluator, call, 0, Evaluator(evaluator.builder, evaluator.rows))
    shape, name = plate.cells.shape[1:], plate.statement.distribution.name
    x = evaluator.shaped(call.arguments[1], len(shape), f"argument 2 of {call.name}")
    if x.shape[1:] != shape:
        raise evaluator.error(f"the two arguments of {call.name} differ in size", call)
    if call.name not in ("density", "deviance") and not plate.distribution.has("log_cdf"):
        message = f"{call.name} needs a distribution function, and {name} has none"
        raise evaluator.error(message, call)
    inputs = list(map(evaluator.imported, plate.inputs))
    rows = max(value.shape[0] for value in (x, *inputs))
    inputs = [ops.broadcast_to(value, (rows, *value.shape[1:])) for value in inputs]
    count = len(plate.params)
    plate = replace(
        plate.take(np.arange(rows)),
        params=tuple(inputs[:count]),
        lower=None if plate.lower is None else inputs[count],
        upper=None if plate.upper is None else inputs[-1],
    )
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
        return _Redrawing(self.builder, rows)

    def read(self, variable: Variable, cells: np.ndarray) -> Value:
        copies = self.builder.redrawn
        if self.arena.known[cells].all():
            return read(self.arena, cells)
        if variable.name not in copies:
            copies[variable.name] = int(self.arena.allocate(variable.size)[0]) - variable.offset
            self.copy(variable, copies[variable.name])
        return read(self.arena, cells + copies[variable.name])

    def copy(self, variable: Variable, shift: int) -> None:
        builder, arena = self.builder, self.arena
        fixed = variable.cells[arena.known[variable.cells]]
        arena.fix(fixed + shift, arena.values[fixed])

        def compute(piece: Piece) -> None:
            value = builder.computed(self.at(piece.rows), piece)
            write(arena, piece.cells + shift, value)

        for piece in variable.pieces:
            roles = flat(variable.roles[piece.cells - variable.offset])
            if isinstance(piece.placed.statement, Logical) or (roles == LOGICAL).any():
                by_shape(arena, piece.take(np.flatnonzero((roles == LOGICAL).all(1))), compute)
        for plate in builder.plates(variable):
            if not plate.observed:
                write(arena, plate.cells + shift, drawn(plate, ops.TracedDraws(arena, SIDE_STREAM)))


def replicate(evaluator: Evaluator, call: Call) -> Value:
    """`replicate.post`, `replicate.prior`, and the p values that compare them with the node."""
    builder, arena = evaluator.builder, evaluator.arena
    mark, kind = len(arena.definitions), _Redrawing if "prior" in call.name else Evaluator
    plate = _node(evaluator, call, 0, kind(builder, evaluator.rows))
    fresh = drawn(plate, ops.TracedDraws(arena, SIDE_STREAM))
    draws = list(filter(is_draw, arena.definitions[mark:]))
    arena.sealed.update(draws)
    builder.replicates.append((join(cells for draw in draws for cells in draw.writes()), call))
    fresh = with_shape(fresh, plate.cells.shape[1:])
    return (
        ops.where(fresh < read(arena, plate.cells), 1.0, 0.0) if "p.value" in call.name else fresh
    )
