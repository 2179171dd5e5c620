"""Expressions of the syntax tree to values with a row axis, numeric where the data decide them."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from bugs_cli import library
from bugs_cli.errors import BugsError, nearest
from bugs_cli.graph.conditions import require
from bugs_cli.graph.limits import MOST_ELEMENTS, MOST_ROWS
from bugs_cli.graph.rows import Ragged, Rows
from bugs_cli.graph.special import calls as special_forms
from bugs_cli.graph.variables import UNDEFINED, Variable, element_name, shape_words
from bugs_cli.jit import ops
from bugs_cli.jit.grouping import number_rows
from bugs_cli.jit.ir.arena import check_size
from bugs_cli.jit.traced import Traced, Value, arena_of, read
from bugs_cli.language.syntax import Call, Expression, Number, Range, Reference, walk
from bugs_cli.library.registry import Function, Misuse

if TYPE_CHECKING:
    from bugs_cli.graph.build import Builder

_TAKE_EMPTY = ("+", "-", "*", "neg", "c", "length")  # enough for the values of an empty loop


def squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size for size in shape if size != 1)


def with_shape(value: Value, shape: tuple[int, ...]) -> Value:
    return value if value.shape[1:] == shape else value.reshape((value.shape[0], *shape))


def with_rank(value: Value, rank: int) -> Value | None:
    """The value with axes of length 1 added or dropped, if that gives each row this rank."""
    if value.ndim == rank + 1:
        return value
    shape = squeezed(value.shape[1:])
    return with_shape(value, shape + (1,) * (rank - len(shape))) if len(shape) <= rank else None


class Evaluator:
    def __init__(self, builder: Builder, rows: Rows) -> None:
        self.builder, self.arena, self.rows = builder, builder.arena, rows

    def at(self, rows: Rows) -> Evaluator:
        """An evaluator of the same kind, for other rows."""
        return Evaluator(self.builder, rows)

    def read(self, variable: Variable, cells: np.ndarray) -> Value:
        return read(self.arena, cells)

    def imported(self, value: Value) -> Value:
        """A value of the graph proper, made fit to combine with this evaluator's own."""
        return value

    def error(
        self,
        message: str,
        at: Expression,
        row: int = 0,
        hint: str = "",
        notes: tuple[str, ...] = (),
    ) -> BugsError:
        return BugsError(message, at.span, self.rows.label(row), notes, hint)

    def value(self, expression: Expression) -> Value:
        """An array of shape (rows or 1, *the expression's shape)."""
        if isinstance(expression, Number):
            return np.array([expression.value], float)
        if isinstance(expression, Reference):
            return self.reference(expression)
        if isinstance(expression, Range):
            return self.sequence(expression)
        chain = [expression]  # a long sum is deep on its left
        while chain[-1].name in "+-*/" and isinstance(left := chain[-1].arguments[0], Call):
            chain.append(left)
        result = self.call(chain.pop())
        for call in reversed(chain):
            result = self.apply(call, [result, *map(self.value, call.arguments[1:])])
        return result

    def sequence(self, expression: Range) -> np.ndarray:
        first, length = self.range(expression)
        if ragged := (length != length[0]).any():
            count, limit = length.sum(dtype=float), MOST_ROWS
            hint = "build a running total up step by step, as in s[i] <- s[i - 1] + x[i]"
        else:
            count, limit, hint = len(first) * float(length[0]), MOST_ELEMENTS, ""
        if count > limit:
            message = f"{expression.span.text} spans {count:.3g} values, and the limit is {limit:,}"
            raise BugsError(message, expression.span, hint=hint)
        if ragged:
            raise Ragged(length)
        return first[:, None] + np.arange(length[0])

    def shaped(self, expression: Expression, rank: int, what: str) -> Value:
        return self.ranked(self.value(expression), expression, rank, what)

    def ranked(self, value: Value, expression: Expression, rank: int, what: str) -> Value:
        if (fitted := with_rank(value, rank)) is None:
            wanted = ("a single number", "a vector", "a matrix")[rank]
            found = f"{expression.span.text} is {shape_words(value.shape[1:])}"
            hint = "give it an index" if rank == 0 else ""
            raise self.error(f"{what} must be {wanted}, but {found}", expression, hint=hint)
        return fitted

    def fixed(self, value: Value, expression: Expression, what: str) -> np.ndarray:
        if isinstance(value, Traced):
            message = f"{what} must follow from the data, but {expression.span.text} does not"
            hint = "loop over every possible value, and switch terms off with step() or equals()"
            raise self.error(message, expression, hint=hint)
        return value

    def whole(self, values: np.ndarray, expression: Expression, what: str) -> np.ndarray:
        """Numbers as whole numbers: BUGS rounds down where JAGS refuses."""
        rounded = np.floor(values + 1e-8)
        with np.errstate(invalid="ignore"):
            wrong = ~(
                np.abs(values - rounded) <= (1e-8 if self.rounding_refused(expression) else 1)
            )
        if wrong.any():
            place = np.argwhere(wrong)[0]
            found = f"{expression.span.text} is {values[tuple(place)]:.12g}"
            raise self.error(f"{what} must be a whole number, but {found}", expression, place[0])
        return rounded

    def rounding_refused(self, expression: Expression) -> bool:
        # A fraction that comes straight from the data is a slip in any dialect.
        return self.builder.model.dialect == "jags" or not isinstance(expression, Call)

    def range(self, expression: Range) -> tuple[np.ndarray, np.ndarray]:
        """The first value and the length in each row."""
        what = "the end of a range"
        first, last = (
            self.whole(self.fixed(self.shaped(end, 0, what), end, what), end, what)
            for end in (expression.first, expression.last)
        )
        return first, np.clip(last - first + 1, 0, 2.0**62).astype(np.int64)

    def index(self, expression: Expression) -> Value:
        value = self.value(expression)
        if not isinstance(expression, Range):
            value = self.ranked(
                value, expression, min(len(squeezed(value.shape[1:])), 1), "an index"
            )
        if value.shape[1:] == (0,):
            message = f"the range {expression.span.text} is empty, so it selects nothing"
            raise self.error(message, expression, hint="a range never counts down")
        return value if isinstance(value, Traced) else self.whole(value, expression, "an index")

    def reference(self, reference: Reference) -> Value:
        name = reference.name
        if name in self.rows.counters:
            if reference.indices is not None:
                raise self.error(f"{name} is a loop counter here, so it takes no index", reference)
            return self.rows.counters[name]
        variable = self.builder.variable(reference)
        cells, choice = self.locate(variable, reference)
        if choice is None:
            self.require_defined(variable, cells, reference)
            return self.read(variable, cells)
        return ops.take(self.read(variable, cells), choice)

    def locate(self, variable: Variable, reference: Reference) -> tuple[np.ndarray, Value | None]:
        """The cells referred to. If an index is unknown, the last axis is for it to choose from."""
        written = self.indices_for(variable, reference)
        indices = [
            np.arange(1.0, size + 1)[None] if index is None else self.index(index)
            for index, size in zip(written, variable.shape, strict=False)
        ]
        if not variable.size:
            notes = (f"the size of {variable.name} comes from {variable.sized_by}",)
            raise self.error(f"{variable.name} has no elements", reference, notes=notes)
        rank = sum(index.ndim - 1 for index in indices)
        cells, table, axis = np.full((1,) * (rank + 1), variable.offset), None, 0
        choice: Value = 0.0
        for position, (index, size, stride) in enumerate(
            zip(indices, variable.shape, variable.strides, strict=True)
        ):
            shape = [1] * rank
            if index.ndim > 1:
                shape[axis], axis = index.shape[1], axis + 1
            index = with_shape(index, tuple(shape))
            if isinstance(index, Traced):
                steps = np.arange(size) * stride
                if table is None:
                    table, choice = steps, index
                else:
                    both = _valid(choice, len(table)) & _valid(index, size)
                    choice = ops.where(both, (choice - 1) * size + index, math.nan)
                    table = (table[:, None] + steps).ravel()
                continue
            if index.min() < 1 or index.max() > size:
                raise self.out_of_range(variable, reference, position, indices)
            check_size(*np.broadcast_shapes(cells.shape, index.shape))
            cells = cells + (index.astype(np.int32) - 1) * stride
        if table is None:
            return cells.astype(np.int32), None
        check_size(cells.size, len(table))
        self.builder.unknown_indices += [
            (index, size, expression, variable.name)
            for index, size, expression in zip(indices, variable.shape, written, strict=False)
            if isinstance(index, Traced) and expression is not None
        ]
        return (cells[..., None] + table).astype(np.int32), choice

    def indices_for(
        self, variable: Variable, reference: Reference
    ) -> tuple[Expression | None, ...]:
        rank = len(variable.shape)
        if reference.indices is None:
            return (None,) * rank
        count = len(reference.indices)
        if count != rank:
            has = f"{count} {'index' if count == 1 else 'indices'}"
            raise self.error(
                f"{variable.name} is {shape_words(variable.shape)} and takes {rank or 'no'} "
                f"{'index' if rank < 2 else 'indices'}, but {reference.span.text} has {has}",
                reference,
                notes=(f"the shape of {variable.name} comes from {variable.sized_by}",),
            )
        return reference.indices

    def out_of_range(
        self, variable: Variable, reference: Reference, axis: int, indices: list[Value]
    ) -> BugsError:
        row, *column = np.argwhere((indices[axis] < 1) | (indices[axis] > variable.shape[axis]))[0]
        places = [column[0] if column and k == axis else 0 for k in range(len(indices))]
        shown = [
            "?" if isinstance(index, Traced) else f"{index[row % len(index)].flat[place]:.12g}"
            for index, place in zip(indices, places, strict=True)
        ]
        hint = (
            "indices start at 1"
            if float(shown[axis]) < 1
            else "check the loop's bounds against the data"
        )
        fixed = [index.max() for index in indices if not isinstance(index, Traced)]
        if (
            len(fixed) == len(indices) == 2
            and fixed[0] <= variable.shape[1]
            and fixed[1] <= variable.shape[0]
        ):
            hint = (
                f"the indices would fit if {variable.name} were transposed: are its dimensions "
                "swapped?"
            )
        return self.error(
            f"{element_name(variable.name, shown)} does not exist, because {variable.name} is "
            f"{shape_words(variable.shape)}",
            reference,
            row,
            hint,
            (f"the size of {variable.name} comes from {variable.sized_by}",),
        )

    def require_defined(self, variable: Variable, cells: np.ndarray, reference: Reference) -> None:
        missing = variable.roles[cells - variable.offset] == UNDEFINED
        if not missing.any():
            return
        place = tuple(np.argwhere(missing)[0])
        element, others = (
            variable.element(cells[place]),
            len(set(cells[missing][:1000].tolist())) - 1,
        )
        notes = (
            f"{others} more of the elements used here {'is' if others == 1 else 'are'} missing too",
        ) * bool(others)
        if variable.given is not None:
            message = (
                f"{element} is NA in {variable.given.origin}, and the model does not define it"
            )
            hint = (
                f"fill in the value, leave the case out, or give {variable.name} a distribution "
                "with ~ so that it is imputed"
            )
        else:
            message = (
                f"{element} is used here, but it is neither defined in the model nor given as data"
            )
            hint = f"check the bounds of the loops that define {variable.name}"
        raise self.error(message, reference, place[0], hint, notes)

    def call(self, call: Call) -> Value:
        if call.name in special_forms.ARGUMENTS:
            return special_forms.evaluate(self, call)
        function = self.function(call)
        if (
            call.name in ("length", "dim")
            and isinstance(whole := call.arguments[0], Reference)
            and not any(whole.indices or ())
            and whole.name not in self.rows.counters
        ):
            shape = self.builder.variable(whole).shape  # its elements need not be defined
            return self.apply(call, [np.broadcast_to(0.0, (1, *shape))])
        if any(rank != 0 for rank in function.axes) and (repeats := self.repeats(call)):
            first, inverse = repeats
            try:
                result = self.at(self.rows.take(first)).call(call)
            except Ragged as ragged:
                raise Ragged(ragged.keys[inverse]) from None
            return result if result.shape[0] == 1 else result[inverse]
        return self.apply(call, list(map(self.value, call.arguments)))

    def repeats(self, call: Call) -> tuple[np.ndarray, np.ndarray] | None:
        """The distinct rows of a function of arrays, if there are few: `mean(x[, j])` in loops."""
        if self.rows.count < 4:
            return None
        keys, waiting = [], list(call.arguments)
        while waiting:
            item = waiting.pop()
            if isinstance(item, Call) and item.name in special_forms.ARGUMENTS:
                return None
            if isinstance(item, Call | Range):
                waiting += item.arguments if isinstance(item, Call) else item[:2]
            elif isinstance(item, Reference) and item.name in self.rows.counters:
                keys.append(self.rows.counters[item.name])
            elif isinstance(item, Reference):
                for index in filter(None, item.indices or ()):
                    simple = all(isinstance(part, Reference | Number) for part in walk(index))
                    value = self.value(index) if simple else None
                    if isinstance(value, np.ndarray) and value.ndim == 1:
                        keys += [value] * (len(value) > 1)
                    else:
                        waiting.append(index)
        if not keys or any((key[1:] > key[:-1]).all() for key in keys):
            return None
        first, inverse = number_rows(keys)
        return (first, inverse) if 2 * len(first) <= self.rows.count else None

    def function(self, call: Call) -> Function:
        count = len(call.arguments)
        if (function := library.find_function(call.name, count)) is not None:
            return function
        if known := library.functions_named(call.name):
            counts = " or ".join(f"{len(f.axes)}{' or more' * f.variadic}" for f in known)
            hint = (
                f"to draw from it, write ~ {call.name}(...)"
                if library.distributions_named(call.name)
                else ""
            )
            raise self.error(
                f"{call.name} takes {counts} argument{'s' * (counts != '1')}, but has {count} here",
                call,
                hint=hint,
            )
        guess = nearest(call.name, [*library.function_names(), *special_forms.ARGUMENTS])
        hint = f"did you mean {guess}?" if guess else ""
        if call.name in self.builder.names:
            hint = f"indices go in square brackets: {call.name}[...]"
        elif library.distributions_named(call.name):
            hint = f"to draw from it, write ~ {call.name}(...)"
        elif call.name in ("D", "F"):
            hint = f"{call.span.text} can only be an argument of ode, integral or solution"
        raise self.error(f"there is no function {call.name}", call, hint=hint)

    def apply(self, call: Call, values: list[Value]) -> Value:
        function = self.function(call)
        ranks = [*function.axes, *function.axes[-1:] * (len(values) - len(function.axes))]
        shape: tuple[int, ...] = ()
        for k, (argument, rank) in enumerate(zip(call.arguments, ranks, strict=True)):
            if 0 in values[k].shape and (call.name not in _TAKE_EMPTY or arena_of(*values)):
                raise self.error(f"{argument.span.text} is empty", argument)
            if rank:
                values[k] = self.ranked(
                    values[k], argument, rank, f"argument {k + 1} of {call.name}"
                )
            elif rank == 0 and squeezed(own := values[k].shape[1:]):
                if shape and squeezed(shape) != squeezed(own):
                    message = (
                        f"{call.name} cannot combine {shape_words(shape)} with {shape_words(own)}"
                    )
                    raise self.error(message, call)
                shape = shape or own
        check_size(max((value.shape[0] for value in values), default=1), *shape)
        for k, rank in enumerate(ranks):
            if rank == 0:
                single = not squeezed(values[k].shape[1:])
                if shape and any(r != 0 for r in ranks):
                    self.ranked(values[k], call.arguments[k], 0, f"argument {k + 1} of {call.name}")
                values[k] = with_shape(values[k], (1,) * len(shape) if single else shape)
        try:
            with np.errstate(all="ignore"):
                result = function.compute(*values)
                for rule in function.rules:
                    words = f"{call.name}: {rule.words}"
                    require(self.builder, rule.holds(*values), call, self.rows, words)
        except Misuse as misuse:
            raise self.error(f"{call.name}: {misuse}", call) from None
        return result if isinstance(result, Traced) else np.asarray(result, float)


def _valid(index: Value, size: int) -> Value:
    return (index >= 1) & (index <= size) & ops.equal(ops.floor(index), index)
