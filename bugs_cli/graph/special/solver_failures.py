"""The error for a solver that gave up: which node, why, and at which values."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bugs_cli.errors import BugsError
from bugs_cli.graph.evaluation.evaluator import Scope
from bugs_cli.graph.evaluation.witness import Witness, listed, number
from bugs_cli.graph.rows import Rows
from bugs_cli.language.syntax import Call, Equation, Expression, Number
from bugs_cli.library.solvers import frames
from bugs_cli.library.solvers.equations import MOST_STEPS
from bugs_cli.library.solvers.quadrature import MOST_PIECES

_MOST_VALUES = 12
_BOUND_PRIORS = "if these values are absurd, give initial values or tighter priors"
_CAUSES = {
    frames.TOO_MANY_STEPS: (
        f"it needs over {MOST_STEPS:,} steps, and stopped at the time {{}}",
        f"the solution swings or switches too fast; {_BOUND_PRIORS}",
    ),
    frames.TOO_MANY_PIECES: (
        f"{MOST_PIECES:,} pieces do not reach the tolerance",
        f"split the range, or loosen the tolerance; {_BOUND_PRIORS}",
    ),
    frames.SINGULAR: (
        "the function is too singular near {} for the tolerance",
        "change the variable so that the function is finite, or put its singularity at 0",
    ),
    frames.UNBOUNDED: ("its range is infinite", "give finite ends"),
    frames.POLE: ("the function changes sign through a pole at {}", "move the ends past the pole"),
    frames.SEVERAL_ROOTS: (
        "the function has a root on each side of {}",
        "move the ends so that they hold one root",
    ),
    frames.GAP: (
        "the function changes sign, but is undefined in part of the range",
        "move the ends to where the function is defined",
    ),
}


class Input(NamedTuple):
    """One of the values that a solver is given, and where it is written, if anywhere."""

    size: int
    expression: Expression | None
    rows: Rows


class Failure(NamedTuple):
    """Explains the record of one call, whose rows are `rows`."""

    scope: Scope
    call: Call
    rows: Rows
    inputs: list[Input]
    record: np.ndarray

    def error(self, memory: np.ndarray) -> BugsError:
        record, witness = memory[self.record], Witness(self.scope)
        row, given = int(record[frames.ROW]), record[frames.GIVEN :]
        told: dict[str, None] = {}
        for size, expression, rows in self.inputs:
            values, given = np.split(given, [size])
            if expression is not None and not isinstance(expression, Number):
                told[f"{witness.name(expression, rows.one(row))} = {listed(values)}"] = None
        shown = [*list(told)[:_MOST_VALUES], *["..."] * (len(told) > _MOST_VALUES)]
        cause, hint = _CAUSES[int(record[frames.CAUSE])]
        return BugsError(
            f"{self.call.name} cannot compute {self._node(witness, row)}: "
            + cause.format(number(record[frames.PLACE])),
            self.call.span,
            self.rows.label(row),
            [f"this was at {', '.join(shown)}"] if shown else [],
            hint,
        )

    def _node(self, witness: Witness, row: int) -> str:
        start = self.call.span.start
        for statement, _ in self.scope.statements:
            span = statement.span
            if span.start <= start < span.end and not isinstance(statement, Equation):
                return witness.name(statement.target, self.rows.one(row))
        return "its value"
