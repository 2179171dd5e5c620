"""The counted cost of programs, for budgets that must not depend on a clock."""

from __future__ import annotations

from bugs_cli.jit.ir.programs import Call, Program, definitions_in
from bugs_cli.posterior.factors import Factors

_SOLVER_STEPS = 100
_PER_ELEMENT = 4  # operations, in a routine that passes once over its matrix


def operations(program: Program) -> float:
    """A rough count. A routine is taken to run each of its programs a few times."""
    total = 0.0
    for step in definitions_in(program):
        if isinstance(step, Call) and step.operations:
            total += step.rows * (200 + step.operations)
        elif isinstance(step, Call):
            inner = [operations(arg) for arg in step.args if isinstance(arg, list)]
            sizes = sum(region.size for region in (*step.regions("read"), *step.regions("work")))
            total += step.rows * (200 + 6 * max(inner, default=0) + (0 if inner else 40 * sizes))
        else:
            total += 150 + step.rows * (8 + step.row_cost)
    return total


def solver_steps(factors: Factors) -> int:
    """A factor on `operations` for a model with solvers, which run their programs many times."""
    calls = [step for step in factors.definitions if isinstance(step, Call)]
    return _SOLVER_STEPS if any(isinstance(a, list) for call in calls for a in call.args) else 1


def gradient_operations(program: Program) -> float:
    """As `operations`, but a routine that only reads or only writes a matrix passes over it once.

    Such a routine is far cheaper than a factorisation, which turns one matrix into another.
    """
    total = 0.0
    for step in definitions_in(program):
        work = operations([step])
        if (
            isinstance(step, Call)
            and not step.operations
            and not any(isinstance(arg, list) for arg in step.args)
        ):
            read, written, scratch = (
                sum(region.size for region in step.regions(role))
                for role in ("read", "write", "work")
            )
            least, most = sorted((read, written + scratch))
            if 4 * least < most:
                work = min(work, step.rows * (200 + _PER_ELEMENT * most))
        total += work
    return total
