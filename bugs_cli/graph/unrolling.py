"""Loops unrolled, and each variable sized and given its cells from the left sides and the data."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from bugs_cli.errors import BugsError
from bugs_cli.graph.expressions import Evaluator, squeezed
from bugs_cli.graph.limits import (
    MOST_DIMENSIONS,
    MOST_ELEMENTS,
    MOST_ROWS_IN_ALL,
    check_rows,
    size_limit,
)
from bugs_cli.graph.plates import node_shape
from bugs_cli.graph.rows import Placed, Ragged, Rows, by_shape
from bugs_cli.graph.variables import (
    CONSTANT,
    LOGICAL,
    OBSERVED,
    UNKNOWN,
    Piece,
    Variable,
    element_name,
    shape_words,
)
from bugs_cli.jit.grouping import distinct, groups_of, join
from bugs_cli.language.syntax import Equation, Logical, Loop, Range, Reference, Stochastic, walk

if TYPE_CHECKING:
    from bugs_cli.graph.build import Builder


def check_loops(builder: Builder) -> None:
    """Refuse loops that are too long before unrolling any, as far as plain data give their ends."""
    lengths: dict[int, int] = {}
    total = 0
    for placed in builder.statements:
        count = 1
        for depth, loop in enumerate(placed.loops):
            read = {part.name for part in walk(loop.values) if isinstance(part, Reference)}
            outer = {other.counter for other in placed.loops[:depth]}
            computed = any(name in builder.definers or name in outer for name in read)
            if computed or not count or not isinstance(loop.values, Range):
                count = 0
                break
            if id(loop) not in lengths:
                with size_limit(loop.values.span):
                    lengths[id(loop)] = int(_ranges(builder, Rows(1, {}), loop.values)[1][0])
            count *= lengths[id(loop)]
            check_rows(count, loop.values.span)
        if (total := total + count) > MOST_ROWS_IN_ALL:
            message = (
                f"by here the model has more than {MOST_ROWS_IN_ALL:,} nodes, which is the limit"
            )
            raise BugsError(message, placed.statement.span)


def _ranges(builder: Builder, rows: Rows, values: Range) -> tuple[np.ndarray, ...]:
    """The first value and the length in each row."""
    try:
        return tuple(np.broadcast_to(a, rows.count) for a in Evaluator(builder, rows).range(values))
    except Ragged as ragged:
        groups = groups_of(np.broadcast_to(ragged.keys, rows.count))
    first, lengths = np.empty(rows.count), np.empty(rows.count, np.int64)
    for group in groups:
        first[group], lengths[group] = _ranges(builder, rows.take(group), values)
    return first, lengths


def unroll(builder: Builder, outer: Rows, loop: Loop) -> Rows:
    """The rows of the loop's body."""
    if not outer.count:
        return Rows(0, {})
    if loop.counter in outer.counters:
        message = f"the counter {loop.counter} is already that of a loop around this one"
        raise BugsError(message, loop.span, hint="give the inner loop a counter of its own")

    def limited(counts: np.ndarray) -> np.ndarray:
        count = counts.sum(dtype=float)
        check_rows(count, loop.values.span)
        if count * len(outer.counters) > MOST_ROWS_IN_ALL:
            message = f"{len(outer.counters) + 1} loops are too many around {count:,.0f} nodes"
            raise BugsError(message, loop.values.span)
        return counts

    if isinstance(values := loop.values, Range):
        first, counts = _ranges(builder, outer, values)
        parents = np.repeat(np.arange(outer.count, dtype=np.int32), limited(counts))
        counter = np.arange(len(parents)) + (first - (np.cumsum(counts) - counts))[parents]
        return Rows(len(parents), {**outer.take(parents).counters, loop.counter: counter})

    def listed(rows: Rows) -> dict[str, np.ndarray]:
        evaluator, what = Evaluator(builder, rows), "a loop's values"
        value = evaluator.fixed(evaluator.shaped(loop.values, 1, what), loop.values, what)
        shape = rows.count, value.shape[1]
        limited(np.array([math.prod(shape)]))
        values = np.broadcast_to(evaluator.whole(value, loop.values, what), shape).ravel()
        return {**rows.take(np.arange(rows.count).repeat(shape[1])).counters, loop.counter: values}

    parts = by_shape(builder.arena, outer, listed)
    counters = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return Rows(len(counters[loop.counter]), counters)


def _target(placed: Placed) -> Reference:
    assert not isinstance(placed.statement, Equation)
    return placed.statement.target


def _left_indices(builder: Builder, placed: Placed, rows: Rows) -> list[np.ndarray | None]:
    evaluator, what = Evaluator(builder, rows), "an index on the left side"
    return [
        None if index is None else evaluator.fixed(evaluator.index(index), index, what)
        for index in _target(placed).indices or ()
    ]


def _right_shape(builder: Builder, placed: Placed) -> tuple[int, ...]:
    """The shape of the right side in the statement's first row."""
    evaluator, statement = Evaluator(builder, builder.rows(placed).one(0)), placed.statement
    if isinstance(statement, Stochastic) and not builder.is_observable(statement):
        return node_shape(evaluator, statement)
    expression = statement.distribution if isinstance(statement, Stochastic) else statement.value
    return tuple(evaluator.value(expression).shape[1:])


def _inferred_shape(builder: Builder, statements: list[Placed]) -> tuple[int, ...]:
    first = _target(statements[0])
    if first.indices is None:
        return (
            squeezed(_right_shape(builder, statements[0]))
            if builder.may_be_array(statements[0])
            else ()
        )
    sizes = [0] * len(first.indices)
    open_ended = []
    for placed in statements:
        target = _target(placed)
        if target.indices is None or len(target.indices) != len(sizes):
            message = (
                f"{first.name} has {len(sizes)} {'index' if len(sizes) == 1 else 'indices'} on "
                f"line {first.span.line}, but {len(target.indices or ())} here"
            )
            raise BugsError(message, target.span)
        rows = builder.rows(placed)
        for indices in by_shape(builder.arena, rows, partial(_left_indices, builder, placed)):
            for axis, index in enumerate(indices):
                sizes[axis] = (
                    sizes[axis] if index is None else max(sizes[axis], int(index.max()), 1)
                )
        open_ended += [placed] * (None in target.indices)
    for placed in open_ended:
        written = _target(placed).indices or ()
        axes = [k for k, index in enumerate(written) if index is None or isinstance(index, Range)]
        shape = _right_shape(builder, placed) if not all(sizes) else ()
        shape = shape if len(shape) == len(axes) else squeezed(shape)
        for axis, size in zip(axes, shape, strict=False):
            sizes[axis] = sizes[axis] or size
    if not all(sizes):
        target = _target(open_ended[0])
        hint = f"write the range out, as in {first.name}[1:K]"
        raise BugsError(f"nothing tells how long {target.span.text} is", target.span, hint=hint)
    return tuple(sizes)


def _declared_shape(builder: Builder, name: str) -> tuple[int, ...] | None:
    declaration = builder.declarations.get(name)
    if declaration is None or (not declaration.sizes and builder.model.dialect == "jags"):
        return None
    evaluator, what = Evaluator(builder, Rows(1, {})), f"the size of {name}"
    sizes = (
        evaluator.fixed(evaluator.shaped(size, 0, what), size, what) for size in declaration.sizes
    )
    pairs = zip(sizes, declaration.sizes, strict=True)
    return tuple(max(int(evaluator.whole(size, text, what)[0]), 0) for size, text in pairs)


def new_variable(builder: Builder, reference: Reference, statements: list[Placed]) -> Variable:
    name, given = reference.name, builder.data.get(reference.name)
    shape = _declared_shape(builder, name)
    if shape is not None:
        declaration = builder.declarations[name]
        sized_by = f"its declaration on line {declaration.span.line}"
        if given is not None and squeezed(given.array.shape) not in (
            squeezed(shape),
            (math.prod(shape),),
        ):
            message = (
                f"{name} is declared as {shape_words(shape)}, but in {given.origin} it is "
                f"{shape_words(given.array.shape)}"
            )
            raise BugsError(message, declaration.span)
    elif given is not None:
        shape, sized_by = given.array.shape, given.origin
        rank = builder.ranks.get(name, 0 if given.array.size == 1 else len(shape))
        if (
            rank != len(shape)
            and len(squeezed(shape)) <= min(rank, 1)
            and (rank < 2 or given.array.size == 1)
        ):
            shape = squeezed(shape) + (1,) * (rank - len(squeezed(shape)))
    else:
        statements = [placed for placed in statements if builder.rows(placed).count]
        shape = (
            _inferred_shape(builder, statements)
            if statements
            else (0,) * builder.ranks.get(name, 0)
        )
        sized_by = "the largest index that the model defines"
    if math.prod(shape) > MOST_ELEMENTS or len(shape) > MOST_DIMENSIONS:
        message = (
            f"{name} would be {shape_words(shape)}, and the limits are {MOST_ELEMENTS:,} elements "
            "and "
            f"{MOST_DIMENSIONS} dimensions"
        )
        raise BugsError(message, reference.span)
    offset = builder.arena.size
    cells = builder.arena.allocate(math.prod(shape))
    variable = Variable(name, shape, offset, given)
    variable.sized_by = sized_by
    builder.arena.values[cells] = np.nan
    if given is not None:
        present = ~np.isnan(given.array).ravel()
        builder.arena.fix(cells[present], given.array.ravel()[present])
        variable.roles[present] = CONSTANT
    return variable


def add_pieces(builder: Builder, variable: Variable, statements: list[Placed]) -> None:
    """Find the cells of each left side, and give each cell its role."""
    for placed in statements:

        def piece(rows: Rows, placed: Placed = placed) -> Piece:
            _left_indices(builder, placed, rows)
            cells, _ = Evaluator(builder, rows).locate(variable, _target(placed))
            return Piece(placed, rows, np.broadcast_to(cells, (rows.count, *cells.shape[1:])))

        variable.pieces += by_shape(builder.arena, builder.rows(placed), piece)
    for kind in (Logical, Stochastic):
        pieces = [piece for piece in variable.pieces if isinstance(piece.placed.statement, kind)]
        cells = join(piece.cells for piece in pieces)
        if len(distinct(cells)) < len(cells):
            raise _defined_twice(variable, int(np.bincount(cells - variable.offset).argmax()), kind)
        roles = variable.roles[cells - variable.offset]
        if kind is Stochastic:
            variable.roles[cells - variable.offset] = np.where(roles == 0, UNKNOWN, OBSERVED)
        elif roles.any():
            raise _logical_in_data(builder, variable, int(cells[roles.argmax()]))
        else:
            variable.roles[cells - variable.offset] = LOGICAL


def _defined_twice(variable: Variable, position: int, kind: type) -> BugsError:
    cell = variable.offset + position
    first, second, *_ = (
        p for p in variable.pieces_at(cell) if isinstance(p.placed.statement, kind)
    )
    element, target = variable.element(cell), _target(second.placed)
    hint = "a model is a set of definitions, not a program: each element is defined once"
    if first.placed is second.placed:
        changing = [c for c, v in first.rows.counters.items() if v[0] != second.rows.counters[c][0]]
        message = f"{element} is defined again each time round the loop"
        if changing:
            hint = (
                f"index it by the counter, as in {element_name(variable.name, changing[-1:])}, or "
                "move the "
                "statement out of the loop"
            )
    else:
        message = f"{element} is defined twice"
    note = f"it is first defined on line {_target(first.placed).span.line} {first.rows.label()}"
    return BugsError(message, target.span, second.rows.label(), [note.strip()], hint)


def _logical_in_data(builder: Builder, variable: Variable, cell: int) -> BugsError:
    piece = next(p for p in variable.pieces_at(cell) if isinstance(p.placed.statement, Logical))
    assert variable.given is not None
    return BugsError(
        f"{variable.element(cell)} is computed with <-, but {variable.given.origin} also gives it "
        f"the value {builder.arena.values[cell]:.6g}",
        _target(piece.placed).span,
        piece.rows.label(),
        hint=f"an observation needs a distribution, as in {_target(piece.placed).span.text} ~ "
        f"dnorm(mean, precision); otherwise take {variable.name} out of the data",
    )
