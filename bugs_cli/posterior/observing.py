"""The steps by which the warm-up gathers the sums that tune non-centring."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.expressions import apply, cell
from bugs_cli.jit.ir.programs import Kernel, Program, assign
from bugs_cli.jit.ir.schedule import schedule
from bugs_cli.posterior.gradient import DensityGradient
from bugs_cli.posterior.logic import Logic
from bugs_cli.posterior.transforms.unconstrain import Transform

_NUDGE = 0.01  # the most that a coordinate moves
# Each nudge costs a gradient. Plates that share one blur each other's information.
_MOST_NUDGES = 4


def observing(logic: Logic, transforms: Sequence[Transform], target: DensityGradient) -> Program:
    """They must run after the target has been evaluated, and leave its gradient out of date."""
    helpers = logic.expand(helper for transform in transforms for helper in transform.helpers)

    def at_the_position(kernels: Iterable[Kernel]) -> Program:
        sums = logic.expand(kernels)
        needed = [*logic.needed_by([*helpers, *sums]), *helpers]
        return [*target.constrain, *schedule(needed), *sums] if sums else []

    ends = np.cumsum([math.prod(transform.shape) for transform in transforms], dtype=int)
    shares = zip(transforms, np.split(target.position, ends), strict=False)
    tuned = [(t.plate.statement, t.noncentring, own) for t, own in shares if t.noncentring]
    steps = at_the_position(k for _, each, _ in tuned for k in each.observers(target.adjoints))
    nudged = [(id(s), each.likelihood, own) for s, each, own in tuned if each.likelihood]
    statements = list(dict.fromkeys(statement for statement, *_ in nudged))
    for turn in range(min(len(statements), _MOST_NUDGES)):
        chosen = [item for item in nudged if item[0] in statements[turn::_MOST_NUDGES]]
        cells = join(item[2] for item in chosen)
        now, kept = cell(cells), cell(logic.arena.allocate(len(cells)))
        # The coordinates are about standard normal, so they serve as a random direction.
        moved = kept - _NUDGE * kept / (1 + apply("abs", kept))
        steps += [assign(len(cells), kept, now), assign(len(cells), now, moved), *target.evaluate]
        steps += at_the_position(
            k for _, each, _ in chosen for k in each.after_nudge(target.adjoints)
        )
        steps.append(assign(len(cells), now, kept))
    return steps
