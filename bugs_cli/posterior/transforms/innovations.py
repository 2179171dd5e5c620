"""A conditional of innovations as one of the states that they add up to.

Under `level[t] <- level[t - 1] + e[t]`, or `sum(e[1:t])`, each datum reads all the earlier `e`.
Given the levels each `e` is a difference of two, so the same density has a banded precision matrix.
The change is linear with fixed coefficients, so its Jacobian is a constant.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bugs_cli.jit.autodiff.derivatives import gradient
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.definitions import Definitions
from bugs_cli.jit.ir.expressions import ZERO, substitute
from bugs_cli.jit.ir.programs import Definition, Kernel, Program, assign
from bugs_cli.jit.passes.affine import quadratic_part
from bugs_cli.jit.passes.inlining import Inliner
from bugs_cli.posterior.algebra.quadratic import moving_leaves
from bugs_cli.posterior.factors import Conditional, written_out


class InStates(NamedTuple):
    conditional: Conditional
    enter: Program  # sets the states from the innovations
    leave: Program  # and the innovations from the states


def _solved(
    conditional: Conditional, step: Definition, is_state: np.ndarray, is_lone: np.ndarray
) -> Kernel | None:
    """A step of a linear recurrence, solved for an innovation that no other step reads."""
    if not isinstance(step, Kernel) or step.effects[0].mode != "set":
        return None
    leaves = moving_leaves(conditional, step.value)
    if quadratic_part(step.value, leaves) != []:
        return None
    slopes = gradient(step.value, leaves)
    # An explosive recurrence would not give the same states again from rounded innovations.
    growth = [slope for leaf, slope in slopes.items() if is_state[leaf.array].any()]
    if any(slope.op != "const" or np.abs(slope.array).max() > 1 for slope in growth):
        return None
    for leaf, slope in slopes.items():
        if is_lone[leaf.array].all() and slope.op == "const" and slope.array.all():
            (rest,) = substitute([step.value], {leaf: ZERO})
            return assign(step.rows, leaf, (step.target - rest) / slope)
    return None


def in_states(conditional: Conditional) -> InStates:
    """Unchanged, unless every step of the recurrences that the block moves has an innovation."""
    arena, unchanged = conditional.arena, InStates(conditional, [], [])
    steps = [step for family, tied in conditional.changing.families if tied for step in family]
    if not steps:
        return unchanged
    readers = np.bincount(join(read for step in steps for read in step.reads()), None, arena.size)
    is_lone = arena.mask(conditional.cells) & (readers == 1)
    states = join(step.writes()[0] for step in steps)
    is_state = arena.mask(states)
    solved = [kernel for step in steps if (kernel := _solved(conditional, step, is_state, is_lone))]
    if len(solved) < len(steps):
        return unchanged
    innovations = join(kernel.writes()[0] for kernel in solved)
    others = conditional.definitions.where(~is_state)
    definitions = Definitions.sorted([*others, *solved])
    if any(tied and not set(family).isdisjoint(solved) for family, tied in definitions.families):
        return unchanged
    terms = written_out(conditional.terms, Inliner(arena, solved))
    cells = join([states, np.setdiff1d(conditional.cells, innovations)])
    return InStates(
        Conditional(conditional.logic, terms, definitions, cells),
        conditional.definitions.upstream(is_state).program(),
        definitions.upstream(arena.mask(innovations)).program(),
    )
