"""The builder takes the variables in turn, so that what the data decide is known when needed."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from bugs_cli import library
from bugs_cli.errors import BugsError, Span, nearest
from bugs_cli.files.values import Given, Values
from bugs_cli.graph import explain, unrolling
from bugs_cli.graph.expressions import Evaluator, squeezed, with_shape
from bugs_cli.graph.folding import fold
from bugs_cli.graph.graph import Graph
from bugs_cli.graph.limits import size_limit
from bugs_cli.graph.plates import Plate, plates_of
from bugs_cli.graph.rows import Placed, Rows, by_shape, place
from bugs_cli.graph.special.calls import AT_A_VALUE, FROM_THE_PRIOR, REPLICATES
from bugs_cli.graph.special.dummies import Dummies, head_reference, is_head
from bugs_cli.graph.special.observables import OBSERVABLE, absorb_intervals, observed_plates
from bugs_cli.graph.variables import LOGICAL, OBSERVED, UNKNOWN, Piece, Variable, shape_words
from bugs_cli.jit import ops
from bugs_cli.jit.digraph import Digraph
from bugs_cli.jit.ir.arena import Arena, Groups
from bugs_cli.jit.ir.expressions import cell
from bugs_cli.jit.ir.schedule import Cycle
from bugs_cli.jit.traced import Traced, Value, write
from bugs_cli.language.syntax import (
    Call,
    Equation,
    Expression,
    Logical,
    ModelText,
    Range,
    Reference,
    Statement,
    Stochastic,
    walk,
)

DATA_BLOCK_SEED = 271828  # data drawn in a data block are the same in every chain and run


def expressions_of(placed: Placed, right: bool = True) -> Iterator[Expression]:
    """Everything that a statement reads: in its loops, on its left and, if asked, on its right."""
    statement = placed.statement
    roots: list[Expression | None] = [loop.values for loop in placed.loops]
    if isinstance(statement, Equation):
        roots.append(statement.value)
    else:
        roots += statement.target.indices or ()
    if right and isinstance(statement, Logical):
        roots.append(statement.value)
    if right and isinstance(statement, Stochastic):
        roots += [statement.distribution, *(statement.bounds[1:3] if statement.bounds else ())]
    return (part for root in roots for part in walk(root))


class Builder:
    def __init__(
        self, model: ModelText, body: Sequence[Statement], data: Values, drawing: bool = False
    ) -> None:
        """With `drawing`, as in a data block, each stochastic node is drawn once and is known."""
        self.model, self.data, self.arena = model, data, Arena()
        self.generator = np.random.default_rng(DATA_BLOCK_SEED) if drawing else None
        self.statements = list(place(body))
        self.declarations = {declaration.name: declaration for declaration in model.declarations}
        self.definers: dict[str, list[Placed]] = {}
        self.ranks: dict[str, int] = {}
        self.dummies = Dummies(self.statements, data)
        for placed in self.statements:
            parts = list(expressions_of(placed))
            if not isinstance(placed.statement, Equation):
                parts.append(target := placed.statement.target)
                if target.name not in self.dummies.definers:
                    self.definers.setdefault(target.name, []).append(placed)
            for part in parts:
                if isinstance(part, Reference) and part.indices is not None:
                    self.ranks.setdefault(part.name, len(part.indices))
        self.names = {*self.definers, *data}
        self.variables: dict[str, Variable] = {}
        self.cuts: list[np.ndarray] = []
        self.unknown_indices: list[tuple[Traced, int, Expression, str]] = []
        self.replicates: list[tuple[np.ndarray, Call]] = []  # the cells that each call draws
        self.redrawn: dict[str, int] = {}  # how far on the copy for `replicate.prior` lies
        self.observed_functions: list[Plate] = []  # as written, before any become bounds
        self.inner_variables: dict[str, Variable] = {}
        self.solving: list[str] = []  # equations, and
        self.borrowing: list[Span] = []  # distributions, that are being written out
        self._rows: dict[int, Rows] = {}
        self._sizing: list[str] = []
        self._plates: dict[str, list[Plate]] = {}

    def rows(self, placed: Placed) -> Rows:
        rows = Rows(1, {})
        for loop in placed.loops:
            if id(loop) not in self._rows:
                self._rows[id(loop)] = unrolling.unroll(self, rows, loop)
            rows = self._rows[id(loop)]
        return rows

    def variable(self, reference: Reference) -> Variable:
        name = reference.name
        if name not in self.variables:
            if name in self.dummies.needs:
                raise self.dummies.misplaced(reference)
            if name not in self.names:
                raise self._unknown_name(reference)
            if name in self._sizing:
                raise self._sized_by_itself(reference)
            self._sizing.append(name)
            statements = self.definers.get(name, [])
            variable = self.variables[name] = unrolling.new_variable(self, reference, statements)
            self._sizing.pop()
            unrolling.add_pieces(self, variable, statements)
            self._note_groups(variable)
        return self.variables[name]

    def _sized_by_itself(self, reference: Reference) -> BugsError:
        name = reference.name
        loop = self._sizing[self._sizing.index(name) :]
        steps = [(other, placed) for other in loop for placed in self.definers.get(other, [])[:1]]
        if len(steps) == len(loop) and all(
            isinstance(statement, Logical) and statement.target.indices is None and not loops
            for _, (statement, loops) in steps
        ):
            return explain.cycle_through(self, steps, "", "logical")
        message = f"the size of {name} depends on {name} itself (through {', '.join(loop)})"
        return BugsError(message, reference.span, hint="write the ranges on the left out")

    def _unknown_name(self, reference: Reference) -> BugsError:
        name, guess = reference.name, nearest(reference.name, self.names)
        hint = (
            f"did you mean {guess}?" if guess else "define it with <- or ~, or add it to the data"
        )
        if any(loop.counter == name for placed in self.statements for loop in placed.loops):
            hint = f"{name} is the counter of a loop, but this is outside that loop"
        elif not self.data and not guess:
            hint = "no data were given: name a data file with --data"
        message = f"{name} is used here, but it is neither defined in the model nor given as data"
        return BugsError(message, reference.span, hint=hint)

    def _note_groups(self, variable: Variable) -> None:
        """Tell the arena which cells sum to 1, and keep a log determinant for each matrix node."""
        for piece in variable.pieces:
            statement = piece.placed.statement
            known = (
                library.distributions_named(statement.distribution.name)
                if isinstance(statement, Stochastic)
                else []
            )
            constraint = known[0].constraint if known else ""
            if constraint not in ("simplex", "positive definite"):
                continue
            cells = piece.cells.reshape(piece.count, -1)
            cells = cells[(variable.roles[cells - variable.offset] == UNKNOWN).any(1)]
            side = math.isqrt(cells.shape[1])
            if constraint == "simplex" and len(cells):
                self.arena.groups.append(
                    Groups("sum", cells, self.arena.constants(np.ones(len(cells))))
                )
            elif side > 1 and side * side == cells.shape[1] and len(cells):
                from bugs_cli.library.linalg.matrices import logdet

                companions, square = self.arena.allocate(len(cells)), cells.reshape(-1, side, side)
                write(
                    self.arena, companions, logdet(Traced(cell(square), square.shape, self.arena))
                )
                self.arena.sealed.add(self.arena.definitions[-1])
                self.arena.groups.append(Groups("logdet", cells, companions))

    def is_observable(self, statement: Stochastic) -> bool:
        return statement.distribution.name in OBSERVABLE

    def may_be_array(self, placed: Placed) -> bool:
        """Whether a left side without indices may take an array's shape from its right side."""
        statement = placed.statement
        if isinstance(statement, Stochastic) and not self.is_observable(statement):
            return any(d.axes for d in library.distributions_named(statement.distribution.name))
        name = statement.target.name if not isinstance(statement, Equation) else ""
        return name not in self.dummies.definers and (
            self.model.dialect == "jags"
            or name in self.ranks
            or any(
                isinstance(part, Range)
                or (isinstance(part, Reference) and None in (part.indices or ()))
                for part in expressions_of(placed)
            )
        )

    def plates(self, variable: Variable) -> list[Plate]:
        if variable.name not in self._plates:
            self._plates[variable.name] = plates_of(self, variable)
        return self._plates[variable.name]

    def _is_computed(self, placed: Placed) -> bool:
        statement = placed.statement
        return (
            not isinstance(statement, Stochastic)
            or self.is_observable(statement)
            or self.generator is not None
        )

    def _needed_first(self, name: str) -> set[str]:
        """The names whose constants are best known before this variable is defined."""
        sizes = self.declarations[name].sizes if name in self.declarations else ()
        found = {p.name for size in sizes for p in walk(size) if isinstance(p, Reference)}
        # How far to look: at what computes a variable, at its distribution too, or at all above it.
        waiting, seen = [(name, "computed")], set()
        while waiting:
            if (current := waiting.pop()) in seen:
                continue
            seen.add(current)
            name, reach = current
            for placed in self.definers.get(name) or self.dummies.definers.get(name, []):
                counters = {loop.counter for loop in placed.loops}
                for part in expressions_of(
                    placed, reach != "computed" or self._is_computed(placed)
                ):
                    if isinstance(part, Reference) and part.name not in counters:
                        found.add(part.name)
                        if reach == "above" or part.name in self.dummies.definers:
                            waiting.append((part.name, reach))
                    elif isinstance(part, Call) and is_head(part):
                        waiting.append((head_reference(part).name, reach))
                    elif isinstance(part, Call) and part.name in (*AT_A_VALUE, *REPLICATES):
                        further = "above" if part.name in FROM_THE_PRIOR else "distribution"
                        nodes = (a for a in part.arguments[:1] if isinstance(a, Reference))
                        waiting += [(node.name, further) for node in nodes]
        return found

    def _families(self) -> list[list[str]]:
        """The variables in an order to define them, grouped where they need each other."""
        numbers = {name: k for k, name in enumerate(self.definers)}
        links = [
            (number, numbers[other])
            for name, number in numbers.items()
            for other in sorted(self._needed_first(name))
            if other in numbers
        ]
        component, _ = Digraph(
            len(numbers), *np.array(links, np.int32).reshape(-1, 2).T
        ).components()
        families: dict[int, list[str]] = {}
        for name, number in numbers.items():
            families.setdefault(component[number], []).append(name)
        return [families[key] for key in sorted(families)]

    def computed(self, evaluator: Evaluator, piece: Piece) -> Value:
        """The right side of a logical statement, in the shape of its left side."""
        statement = piece.placed.statement
        assert not isinstance(statement, Equation)
        expression = statement.value if isinstance(statement, Logical) else statement.distribution
        value, shape = evaluator.value(expression), piece.cells.shape[1:]
        if squeezed(value.shape[1:]) != squeezed(shape):
            message = (
                f"{statement.target.span.text} is {shape_words(squeezed(shape))}, but the right "
                f"side is {shape_words(squeezed(value.shape[1:]))}"
            )
            raise evaluator.error(message, statement.target, hint="is an index missing, or a loop?")
        if isinstance(statement, Logical) and statement.link:
            value = library.INVERSE_LINKS[statement.link](value)
        return with_shape(value, shape)

    def _assign(self, piece: Piece) -> None:
        write(self.arena, piece.cells, self.computed(Evaluator(self, piece.rows), piece))

    def _define(self, variable: Variable) -> None:
        for piece in variable.pieces:
            statement = piece.placed.statement
            if isinstance(statement, Stochastic):
                if not self.is_observable(statement):
                    continue
                missing = variable.roles[piece.cells - variable.offset] == UNKNOWN
                piece = piece.take(np.flatnonzero(missing.reshape(piece.count, -1).all(1)))
                variable.roles[piece.cells - variable.offset] = LOGICAL
            by_shape(self.arena, piece, self._assign)
        if self.generator is not None:
            from bugs_cli.graph.forward_draws import drawn

            for plate in self.plates(variable):
                if not plate.observed:
                    write(self.arena, plate.cells, drawn(plate, ops.TracedDraws(self.arena, 0)))

    def define_all(self) -> None:
        """Lay out every variable, and define or compute every logical node."""
        unrolling.check_loops(self)
        for family in self._families():
            mark = len(self.arena.definitions)
            for name in family:
                statement = self.definers[name][0].statement
                assert not isinstance(statement, Equation)
                with size_limit(statement.span):
                    self._define(self.variable(statement.target))
            self.fold_from(mark)
            for name in family:
                explain.check_computed(self, self.variables[name])

    def fold_from(self, mark: int) -> None:
        try:
            self.arena.definitions[mark:] = fold(
                self.arena, self.arena.definitions[mark:], self.generator
            )
        except Cycle as cycle:
            raise explain.cycle_error(self, cycle.cells, "logical") from None

    def all_plates(self) -> list[Plate]:
        plates, mark = [], len(self.arena.definitions)
        for name, statements in self.definers.items():
            variable = self.variables[name]
            with size_limit(statements[0].statement.span):
                plates += self.plates(variable)
                for piece in variable.pieces:
                    statement = piece.placed.statement
                    if isinstance(statement, Stochastic) and self.is_observable(statement):
                        seen = variable.roles[piece.cells - variable.offset] == OBSERVED
                        rows = np.flatnonzero(seen.reshape(piece.count, -1).any(1))
                        plates += observed_plates(self, variable, piece.take(rows))
        self.fold_from(mark)
        self.observed_functions = [plate for plate in plates if self.is_observable(plate.statement)]
        return absorb_intervals(plates)


def _with_data_block(model: ModelText, data: Values) -> tuple[Values, set[str]]:
    """The data with all that the data block defines, and the names that the block reads."""
    if not model.data_block:
        return data, set()
    builder = Builder(model, model.data_block, data, drawing=True)
    builder.define_all()
    defined = {}
    for name, statements in builder.definers.items():
        span = statements[0].statement.span
        values = builder.arena.values[builder.variables[name].cells]
        defined[name] = Given(np.array(values), f"the data block on line {span.line}", span)
    return data | defined, set(builder.variables)


def _build(model: ModelText, data: Values) -> Graph:
    with_block, used = _with_data_block(model, data)
    builder = Builder(model, model.body, with_block)
    builder.define_all()
    return Graph(builder, builder.all_plates(), data, used)


def build_graph(model: ModelText, data: Values, rival: ModelText | None = None) -> Graph:
    """`rival` is the model with the colon's other precedence, if nothing told which is meant."""
    if rival is None:
        return _build(model, data)
    graphs, errors = [], []
    for reading in (model, rival):
        try:
            graphs.append(_build(reading, data))
        except BugsError as error:
            errors.append(error)
    if not graphs:
        raise errors[0]
    if len(graphs) == 2 and graphs[0].outline() != graphs[1].outline():
        raise explain.two_readings(model, rival)
    return graphs[0]
