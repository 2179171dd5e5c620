"""The counted cost of a chain's iterations, for budgets that must not depend on a clock."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bugs_cli.jit.steps import Call, Program, definitions_in
from bugs_cli.sampling.repeating import operations

if TYPE_CHECKING:
    from bugs_cli.sampling.chain import Chain
    from bugs_cli.sampling.factors import Factors

_SOLVER_STEPS = 100
_PER_ELEMENT = 4  # operations, in a routine that passes once over its matrix


def solver_steps(factors: Factors) -> int:
    """How many times dearer than `operations` says an update is, for the solvers that it runs."""
    calls = [step for step in factors.definitions if isinstance(step, Call)]
    return _SOLVER_STEPS if any(isinstance(a, list) for call in calls for a in call.args) else 1


def gradient_operations(program: Program) -> float:
    """A routine with one matrix is far cheaper than one that factorises a matrix into another."""
    total = 0.0
    for step in definitions_in(program):
        work = operations([step])
        if isinstance(step, Call) and not any(isinstance(arg, list) for arg in step.args):
            read, written, scratch = (
                sum(region.size for region in step.regions(role))
                for role in ("read", "write", "work")
            )
            least, most = sorted((read, written + scratch))
            if 4 * least < most:
                work = min(work, step.rows * (200 + _PER_ELEMENT * most))
        total += work
    return total


def iteration_operations(chain: Chain) -> float:
    """At the rate that the chain has kept so far."""
    return solver_steps(chain.engine.factors) * sum(
        update.work(chain.memory) if update.work else operations(update.usual_steps or update.steps)
        for update in chain.engine.updates
    )
