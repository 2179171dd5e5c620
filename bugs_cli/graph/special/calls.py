"""Calls that need more than their arguments' values. The rarer are imported only when used."""

from __future__ import annotations

from bugs_cli.graph.evaluation.evaluator import Evaluator
from bugs_cli.jit.ir.expressions import cell
from bugs_cli.jit.traced import Traced, Value, write
from bugs_cli.language.syntax import Call
from bugs_cli.library.functions.special_forms import ARGUMENTS, AT_A_VALUE, REPLICATES


def special_form(evaluator: Evaluator, call: Call) -> Value:
    if len(call.arguments) != len(wanted := ARGUMENTS[call.name]):
        indexed = call.name in evaluator.scope.names
        hint = f"indices go in square brackets: {call.name}[...]" if indexed else ""
        message = f"{call.name} is written {call.name}({', '.join(wanted)})"
        raise evaluator.rows.error(message, call, hint=hint)
    if call.name == "cut":
        return _cut(evaluator, call)
    if call.name in (*AT_A_VALUE, *REPLICATES):
        from bugs_cli.graph.special.node_functions import at_value, replicate

        return (at_value if call.name in AT_A_VALUE else replicate)(evaluator, call)
    from bugs_cli.graph.special.solver_calls import functional

    return functional(evaluator, call)


def _cut(evaluator: Evaluator, call: Call) -> Value:
    value, arena = evaluator.value(call.arguments[0]), evaluator.arena
    if not isinstance(value, Traced):
        return value
    cells = arena.allocate(*value.shape)
    write(arena, cells, value)
    arena.sealed.add(arena.definitions[-1])
    evaluator.scope.cuts.append(cells)
    return Traced(cell(cells), cells.shape, arena)
