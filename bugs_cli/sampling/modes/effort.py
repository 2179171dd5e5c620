"""How much work the search for a chain's basin may take, counted in sweeps and in operations."""

from __future__ import annotations

from typing import NamedTuple

from bugs_cli.jit.traced import Traced
from bugs_cli.posterior.algebra.log_concavity import is_log_concave
from bugs_cli.posterior.factors import Factors
from bugs_cli.posterior.roles import Roles, cells_of
from bugs_cli.sampling import tuning
from bugs_cli.sampling.cost import operations, solver_steps
from bugs_cli.sampling.planner import Plan
from bugs_cli.sampling.samplers.joint_redraw import is_all_or_nothing

_CALL = 2e4  # operations in a call from Python


class Costs(NamedTuple):
    """In operations."""

    sweep: float
    density: float  # an evaluation of the joint density


class Effort(NamedTuple):
    usual: float  # the budget, in sweeps
    rugged: float  # the budget once separate basins have been seen
    later: float  # the budget of a later chain
    evaluation: float  # the sweeps that one evaluation of the log density counts for
    finalists: int  # the most basins that are weighed by longer runs
    is_linear: bool  # the density is log-concave given its scales and shapes


def _has_one_mode(plan: Plan, factors: Factors, roles: Roles) -> bool:
    """True only where that is proved, or where one exact draw makes the start immaterial."""
    if not plan.reductions and all(sweep.is_exact for sweep in plan.part_sweeps):
        return True
    if any(plate.distribution.discrete for plate in roles.free):
        return False
    return is_log_concave(factors.around(cells_of(roles.free)))


def _is_linear(factors: Factors, roles: Roles) -> bool:
    """Whether it is log-concave given its scales and shapes, as a mixed model is."""
    if any(plate.distribution.discrete for plate in roles.free):
        return False
    means = [
        value
        for plate in (*roles.observed, *roles.free)
        for param, value in zip(plate.distribution.params, plate.params, strict=False)
        if isinstance(value, Traced) and (param.name == "mu" or plate.distribution.discrete)
    ]
    cells = cells_of(roles.free)
    return is_log_concave(factors.around(cells[factors.logic.parents(*means)[cells]]))


def costs_of(plan: Plan, joint: Factors) -> Costs:
    steps = solver_steps(joint)
    density = steps * operations([*joint.definitions, *joint.kernels])
    sweep = steps * operations(plan.sweep.usual_steps or [])
    # A sweep may work on a few statistics, but to weigh its draws takes all the data.
    return Costs(max(sweep, 2 * density), density)


def effort_for(plan: Plan, factors: Factors, roles: Roles, costs: Costs) -> Effort | None:
    """None where there is to be no search."""
    if not plan.updates or roles.simulated:
        return None
    sweep, density = costs
    if sweep > tuning.SEARCH_COSTLIEST_SWEEP or _has_one_mode(plan, factors, roles):
        return None
    share = 0.5 if sweep > tuning.SEARCH_COSTLY_SWEEP else 1
    sweeps = share * max(tuning.SEARCH_BUDGET / sweep, tuning.SEARCH_LEAST_SWEEPS)
    usual = min(sweeps, tuning.SEARCH_MOST_SWEEPS)
    rugged = min(tuning.SEARCH_RUGGED_FACTOR * sweeps, tuning.SEARCH_MOST_SWEEPS)
    if plan.hidden and any(map(is_all_or_nothing, roles.free)):
        usual = rugged  # each pattern of the states is a basin
    if solver_steps(factors) > 1:
        usual = rugged  # the solutions of an equation can fit the data with a wrong period
    if is_linear := _is_linear(factors, roles):
        rugged = min(usual, 2 * tuning.SEARCH_LINEAR_SWEEPS)
        usual = rugged / 2
    # The early sweeps of a run cost about three times what `operations` says.
    evaluation = (density + _CALL) / max(3 * sweep, 15 * _CALL)
    finalists = 4 if sweeps > tuning.SEARCH_LEAST_SWEEPS else 2
    later = share * tuning.SEARCH_LATER_CHAIN_SWEEPS
    return Effort(usual, rugged, later, evaluation, finalists, is_linear)
