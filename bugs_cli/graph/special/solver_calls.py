"""`ode`, `integral` and `solution`: a solver that calls a small program of the model's own.

The program is traced once for all rows of a call. It reads only the cells of its frame, to which
the solver copies each row's inputs, so the graph sees a routine of those inputs and nothing more.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from bugs_cli.errors import BugsError
from bugs_cli.graph.dummies import dummies_of, head_reference, is_head
from bugs_cli.graph.evaluation.evaluator import Evaluator
from bugs_cli.graph.evaluation.indexing import require_defined
from bugs_cli.graph.evaluation.layout import add_pieces, new_variable
from bugs_cli.graph.limits import LONGEST_INNER_CHAIN, MOST_INNER_NODES
from bugs_cli.graph.rows import Rows, alike
from bugs_cli.graph.special.solver_failures import Failure, Input
from bugs_cli.graph.variables import Variable, shape_words
from bugs_cli.jit import ops
from bugs_cli.jit.autodiff.pullback import mark_jumps, pullback
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir import programs
from bugs_cli.jit.ir.arena import Alarm, Ration
from bugs_cli.jit.ir.definitions import Definitions
from bugs_cli.jit.ir.expressions import Node, cell, compact
from bugs_cli.jit.ir.programs import Definition, Effect, Kernel, Region
from bugs_cli.jit.ir.schedule import schedule
from bugs_cli.jit.passes.enclosures import OPAQUE, STATE, TIME, Enclosure
from bugs_cli.jit.routines import WIDTH, Routine
from bugs_cli.jit.traced import Traced, Value, node_of
from bugs_cli.language.syntax import Call, Expression, Logical, Reference
from bugs_cli.library.arrays import flat
from bugs_cli.library.functions.arguments import squeezed, with_shape
from bugs_cli.library.solvers import equations, quadrature, roots, sensitivities, stepping
from bugs_cli.library.solvers.frames import FAILURES, GIVEN
from bugs_cli.library.solvers.switches import (
    EARLIEST,
    FIELDS,
    LATEST,
    STATE_SWITCHES,
    TIME_SWITCHES,
)


class _Frame:
    """The function of one call. Its cells are the state, the time if any, and the results."""

    def __init__(self, outside: Evaluator, call: Call, head: Call) -> None:
        self.call = call
        self.outside, self.scope, self.arena = outside, outside.scope, outside.arena
        self.head, self.dummies = head, [dummy.name for dummy in dummies_of(head)]
        self.mark = len(self.arena.definitions)
        self.inputs: dict[tuple[Node, tuple[int, ...]], tuple[Value, np.ndarray]] = {}
        self.sources: dict[tuple[Node, tuple[int, ...]], tuple[Expression, Rows]] = {}
        self.elements: dict[tuple[bytes, int], Value | None] = {}
        self.depth = 0
        self.variable = self.inner_variable(head_reference(head))
        self.targets = self.places(outside.rows, self.variable, head_reference(head))
        self.size = math.prod(self.targets.shape[1:])
        self.cells = self.arena.allocate(2 * self.size + len(self.dummies) - 1)
        if call.name != "ode" and self.size != 1:
            raise outside.rows.error(f"{call.name} takes a function of a single number", head)
        self.definitions = self._trace()

    def inner_variable(self, reference: Reference) -> Variable:
        laid_out, name = self.scope.inner_variables, reference.name
        if name not in self.scope.dummies.definers:
            hint = f"write {reference.span.text} <- ..., for each element if there are several"
            raise BugsError(f"{reference.span.text} is not defined", reference.span, hint=hint)
        if name not in laid_out:
            statements = self.scope.dummies.definers[name]
            laid_out[name] = new_variable(self.scope, reference, statements)
            add_pieces(self.scope, laid_out[name], statements)
        return laid_out[name]

    def places(self, rows: Rows, variable: Variable, reference: Reference) -> np.ndarray:
        cells, choice = Evaluator(self.scope, rows).locate(variable, reference)
        if choice is not None:
            message = f"the indices of {reference.span.text} must follow from the data"
            raise rows.error(message, reference)
        require_defined(variable, reference, rows, cells)
        return np.broadcast_to(cells, (rows.count, *cells.shape[1:]))

    def traced(self, cells: np.ndarray) -> Traced:
        return Traced(cell(cells), cells.shape, self.arena)

    def imported(self, value: Value, source: tuple[Expression, Rows] | None = None) -> Value:
        if not isinstance(value, Traced) and compact(value).ndim < value.ndim:
            return value[:1]
        key = node_of(value), value.shape[1:]
        if key not in self.inputs:
            self.inputs[key] = flat(value), self.arena.allocate(1, *value.shape[1:])
        if source:
            self.sources.setdefault(key, source)
        return self.traced(self.inputs[key][1])

    def state(self, rows: Rows, reference: Reference) -> Value:
        cells = self.places(rows, self.variable, reference)
        matches = flat(cells)[:, :, None] == flat(self.targets)[:, None, :]
        if not (found := matches.any(2).all(1)).all():
            message = f"{reference.span.text} is not among the elements in {self.head.span.text}"
            raise BugsError(message, reference.span, rows.label(int(found.argmin())))
        return self.traced(self.cells[alike(matches.argmax(2))].reshape(1, *cells.shape[1:]))

    def element(self, variable: Variable, cells: np.ndarray, reference: Reference) -> Value:
        """The value of one inner node, which may be another in each row."""
        key = cells.tobytes(), variable.offset
        if key in self.elements:
            if self.elements[key] is None:
                raise BugsError(f"{variable.element(cells[0])} depends on itself", reference.span)
            return self.elements[key]
        if len(self.elements) >= MOST_INNER_NODES or self.depth > LONGEST_INNER_CHAIN:
            message = (
                f"{self.head.span.text} is too large: the limits are {MOST_INNER_NODES:,} nodes "
                f"that depend on a dummy, in chains of {LONGEST_INNER_CHAIN}"
            )
            raise BugsError(message, self.head.span)
        self.elements[key] = None
        piece = variable.rows_defining(cells, Logical)
        if piece is None:
            raise self.scope.dummies.misplaced(reference)
        self.depth += 1
        value = _Body(self, piece.rows).computed(piece.statement, piece.cells.shape[1:])
        self.depth -= 1
        place = int(alike((flat(piece.cells) == cells[:, None]).argmax(1)))
        self.elements[key] = flat(value)[:, place]
        return self.elements[key]

    def _trace(self) -> list[Definition]:
        """What the function needs, taken off the arena, and last what sets its results."""
        reference = head_reference(self.head)
        values = [self.element(self.variable, cells, reference) for cells in flat(self.targets).T]
        inside = np.zeros(self.arena.size, bool)
        inside[join([self.cells, *(slots for _, slots in self.inputs.values())])] = True
        own, others = [], []
        for definition in self.arena.definitions[self.mark :]:
            if inside[join(definition.reads())].any():
                inside[join(definition.writes())] = True
                own.append(definition)
            else:
                others.append(definition)
        self.arena.definitions[self.mark :] = others
        results = zip(self.cells[-self.size :], values, strict=True)
        effects = [Effect("set", cell(place), node_of(value)) for place, value in results]
        return [*own, Kernel(1, effects)]

    def enclosure(self) -> tuple[Enclosure, np.ndarray]:
        """Bounds for the function, and the box through which a solver asks for them."""
        n, box = self.size, self.arena.allocate(FIELDS + 4 * self.size)
        enclosure = Enclosure(self.arena, {TIME: box[TIME_SWITCHES], STATE: box[STATE_SWITCHES]})
        lows, highs, *results = box[FIELDS:].reshape(4, n)
        if len(self.dummies) > 1:
            enclosure.place(self.cells[:n], lows, highs, STATE)
        else:
            results = [lows, highs]
        enclosure.place(self.cells[-n - 1], box[EARLIEST], box[LATEST], TIME)
        enclosure.place(self.cells[-n:], *results)
        for definition in self.definitions:
            enclosure.add(definition)
        return enclosure, box

    def jumps(self) -> np.ndarray:
        """A mask of the cells in which the function may jump."""
        mask = mark_jumps(self.definitions, self.arena.mask())
        Definitions.sorted(self.definitions[:-1]).upstream(mask)
        return mask

    def pullback(self, smooth: np.ndarray, slots: np.ndarray) -> tuple[Any, ...]:
        """The fields of a `Pullback` to the argument, or the state, and to the smooth slots."""
        n, last = self.size, self.definitions[-1]
        assert isinstance(last, Kernel)
        seeds, unused = self.arena.allocate(n), self.arena.allocate(1)
        inner = Definitions.sorted(self.definitions[:-1])
        program, adjoints = pullback(self.arena, inner, last.values, seeds, smooth)
        places = np.full(self.arena.size, unused[0], np.int32)
        places[smooth] = adjoints
        return program, seeds, places[self.cells[:n]], places[slots]

    def solve(
        self,
        solver: Routine,
        backward: Routine,
        arguments: dict[int, Value],
        shape: tuple[int, ...],
        rest: Sequence[Any] = (),
        scratch: Sequence[np.ndarray] = (),
    ) -> Value:
        """`rest` are the solver's last arguments: numbers, programs, and cells for all rows.

        A jump in a time or in a variable of integration is smoothed by the solver. An input that
        moves one gets no gradient, and nothing does if the unknown itself is behind one.
        """
        arena, outside, inputs = self.arena, self.outside, list(self.inputs.values())
        jumps, argument = self.jumps(), self.cells[: self.size]
        parts, smooth = [*map(flat, arguments.values())], [argument]
        if self.call.name == "integral" and jumps[argument].any():
            smooth = [argument[:0]]
        for value, cells in inputs:
            is_rough = jumps[cells].any()
            if isinstance(value, Traced) and not is_rough:
                smooth.append(cells.ravel())
            parts.append(ops.elementwise("abrupt", value) if is_rough else value)
        given = ops.store(arena, ops.concatenate(parts), 1)
        rows, slots = len(given), join(cells for _, cells in inputs)
        results = arena.allocate(rows, math.prod(shape))
        record = arena.allocate(GIVEN + given.shape[1])
        written: list[tuple[Expression | None, Rows]]
        written = [(self.call.arguments[k], outside.rows) for k in arguments]
        written += [self.sources.get(key, (None, outside.rows)) for key in self.inputs]
        told = [Input(part.shape[1], *source) for part, source in zip(parts, written, strict=True)]
        failure = Failure(self.scope, self.call, outside.rows, told, record)
        arena.alarms.append(Alarm(int(record[FAILURES]), failure.error))

        def shared(cells: np.ndarray) -> Region:
            return Region(np.full(rows, cells.flat[0], np.int32), cells.size)

        more: list[Any] = []
        if self.call.name == "integral" or not jumps[argument].any():
            program, seeds, adjoints, places = self.pullback(join(smooth), slots)
            more = [program, shared(seeds), shared(adjoints), places, *map(shared, scratch)]
        call = programs.Call(
            solver,
            Region(np.ascontiguousarray(given[:, 0]), given.shape[1], "read"),
            Region(np.ascontiguousarray(results[:, 0]), results.shape[1], "write"),
            shared(self.cells),
            [*schedule(self.definitions[:-1]), self.definitions[-1]],
            slots,
            len(slots),
            shared(record),
            Region(arena.constants(np.arange(rows)), 1),
            *(shared(item) if isinstance(item, np.ndarray) else item for item in rest),
            rows=rows,
            backward=backward if more else None,
            backward_args=more,
        )
        arena.define(call)
        return self.traced(results.reshape(rows, *shape))


class _Body(Evaluator):
    """Values inside a frame. They have one row, which stands for whichever is being solved."""

    merges_rows = False

    def __init__(self, frame: _Frame, rows: Rows) -> None:
        super().__init__(frame.scope, rows)
        self.frame = frame

    def at(self, rows: Rows) -> Evaluator:
        return _Body(self.frame, rows)

    def imported(self, value: Value) -> Value:
        return self.frame.imported(self.frame.outside.imported(value))

    def varies(self, expression: Expression) -> bool:
        behind = self.scope.dummies.behind(expression, self.rows.counters)
        return not behind.isdisjoint(self.frame.dummies)

    def value(self, expression: Expression) -> Value:
        if self.varies(expression):
            return super().value(expression)
        value = self.frame.outside.at(self.rows).value(expression)
        return self.frame.imported(value, (expression, self.rows))

    def reference(self, reference: Reference) -> Value:
        frame, indices = self.frame, list(reference.indices or ())
        if moving := [k for k, index in enumerate(indices) if index and self.varies(index)]:
            return self.looked_up(reference, indices, moving)
        if reference.name == frame.dummies[0]:
            return frame.state(self.rows, reference)
        if reference.name in frame.dummies:
            return frame.traced(frame.cells[frame.size : frame.size + 1])
        variable = frame.inner_variable(reference)
        cells = frame.places(self.rows, variable, reference)
        elements = [frame.element(variable, column, reference) for column in flat(cells).T]
        return with_shape(ops.stack(elements), cells.shape[1:]) if cells.ndim > 1 else elements[0]

    def looked_up(
        self, reference: Reference, indices: list[Expression | None], moving: list[int]
    ) -> Value:
        """An element of a table, chosen by an index that depends on a dummy."""
        index, indices[moving[0]] = indices[moving[0]], None
        assert index is not None
        table = None if moving[1:] else self.value(reference._replace(indices=tuple(indices)))
        if table is None or table.ndim != 2:
            message = "an index that depends on a dummy must choose one element, along one axis"
            raise self.rows.error(message, reference)
        return ops.take(table, self.shaped(index, 0, "an index"))


def _frame(evaluator: Evaluator, call: Call, position: int, form: str) -> _Frame:
    head = call.arguments[position]
    if not (isinstance(head, Call) and is_head(head) and head.name == form[0]):
        raise evaluator.rows.error(
            f"argument {position + 1} of {call.name} must be like {form}", head
        )
    if head_reference(head).name in (solving := evaluator.scope.solving):
        raise evaluator.rows.error(f"{head.span.text} is defined in terms of itself", head)
    solving.append(head_reference(head).name)
    return _Frame(evaluator, call, head)


def _arguments(evaluator: Evaluator, call: Call, *ranks: tuple[int, int]) -> dict[int, Value]:
    return {
        k: evaluator.shaped(call.arguments[k], rank, f"argument {k + 1} of {call.name}")
        for k, rank in ranks
    }


def _between_ends(evaluator: Evaluator, call: Call) -> Value:
    arguments = _arguments(evaluator, call, (1, 0), (2, 0), (3, 0))
    frame, arena = _frame(evaluator, call, 0, "F(x)"), evaluator.arena
    if call.name == "solution":
        return frame.solve(roots.find_root, roots.find_root_backward, arguments, ())
    enclosure, box = frame.enclosure()
    bounded = int(not enclosure.kind(frame.cells) & OPAQUE)
    programs = map(enclosure.program, (box[[TIME_SWITCHES]], box[FIELDS:] if bounded else box[:0]))
    rules = arena.constants(quadrature.rules())
    table = arena.allocate(quadrature.MOST_PIECES, quadrature.COLUMNS)
    rest = *programs, box, bounded, rules, table
    return frame.solve(quadrature.integrate, quadrature.integrate_backward, arguments, (), rest)


def _ode(evaluator: Evaluator, call: Call) -> Value:
    arguments = _arguments(evaluator, call, (0, 1), (3, 0), (4, 0), (1, 1))
    start, _, _, grid = arguments.values()
    frame, arena = _frame(evaluator, call, 2, "D(C[1:n], t)"), evaluator.arena
    n, times = frame.size, grid.shape[1]
    if start.shape[1] != n or len(squeezed(frame.targets.shape[1:])) > 1:
        message = (
            f"ode starts from {shape_words(start.shape[1:])}, but {frame.head.span.text} is "
            f"{shape_words(frame.targets.shape[1:])}"
        )
        raise evaluator.rows.error(message, call)
    enclosure, box = frame.enclosure()
    timed = [i for i in range(n) if enclosure.kind(frame.cells[i - n]) & (TIME | OPAQUE) == TIME]
    results = box[FIELDS + 2 * n :].reshape(2, n)
    arena.values[results] = math.nan  # the bounds that are never computed raise no doubt
    wanted = box[[TIME_SWITCHES]], results[:, timed].ravel(), box[[STATE_SWITCHES]]
    switches, bounds, crossings = map(enclosure.program, wanted)
    risks = equations.PULSES * bool(bounds) + equations.CROSSINGS * bool(crossings)
    table = stepping.dormand_prince()
    weights = arena.fix(arena.allocate_aligned(*table.shape), table)
    tape = arena.allocate_aligned(stepping.TAPE_ENTRIES, stepping.STATES + WIDTH * n)
    scratch = arena.allocate_aligned(sensitivities.scratch_size(n))
    work, control = arena.allocate(stepping.work_rows(n), n), arena.allocate(equations.CONTROLS)
    rest = switches, bounds, crossings, box, risks, weights, work, control, tape, n, times
    routines = equations.solve_equations, sensitivities.solve_equations_backward
    solution = frame.solve(*routines, arguments, (times, n), rest, [scratch])
    cells = control[[equations.MOST_TAKEN, equations.ALLOWED]]
    arena.rations.append(Ration(node_of(solution).array, *cells))
    return solution


def functional(evaluator: Evaluator, call: Call) -> Value:
    solving = evaluator.scope.solving
    depth = len(solving)
    try:
        return (_ode if call.name == "ode" else _between_ends)(evaluator, call)
    finally:
        del solving[depth:]
