"""A block Gibbs draw by rejection, for discrete nodes that are independent but for limits on sums.

The nodes are drawn together as if there were no limits. Plain rejection sampling would try again
after a draw that breaks one. Here that draw is undone and the nodes are updated one at a time. The
chance of falling back does not depend on their values, so the posterior is left unchanged.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from bugs_cli.graph.plates import Plate
from bugs_cli.graph.special.observables import Within
from bugs_cli.graph.terms import Term
from bugs_cli.jit.ir.expressions import ZERO, cell
from bugs_cli.jit.ir.programs import Call, Program, accumulate, assign, region
from bugs_cli.jit.passes.streamline import fuse
from bugs_cli.jit.routines import Floats, Memory, Steps, routine, run
from bugs_cli.posterior.factors import Factors
from bugs_cli.sampling import tuning
from bugs_cli.sampling.protocol import Claim, Part
from bugs_cli.sampling.samplers.single_site import plate_updates
from bugs_cli.sampling.updates import Update


@routine
def _together_if_possible(memory: Memory, together: Steps, breach: Floats, singly: Steps) -> None:
    run(memory, together)
    if breach[0] != 0:
        run(memory, singly)


def _limits_on(conditional: Factors) -> list[Term]:
    return [term for term in conditional.terms if isinstance(term.plate.distribution, Within)]


def bounded_sum(part: Part) -> Iterator[Claim]:
    for plate in part.unclaimed(part.discrete) if _limits_on(part.factors) else ():
        if not plate.distribution.axes and _limits_on(part.factors.around(plate.cells)):
            build = partial(_updates, part.factors, plate)
            yield Claim([plate], "it is discrete, and an observed interval limits it", build)


def _updates(factors: Factors, plate: Plate) -> list[Update]:
    singly, arena = plate_updates(factors, plate), factors.arena
    if len(singly) < tuning.BOUNDED_SUM_LEAST_UPDATES:
        return singly
    conditional = factors.around(plate.cells)
    limits = _limits_on(conditional)
    others = [term for term in conditional.terms if not isinstance(term.plate.distribution, Within)]
    unlimited = Factors(factors.logic, others, conditional.definitions)
    together = plate_updates(unlimited, plate)
    if len(together) != 1 or not together[0].is_exact:
        return singly
    own, kept, breach = cell(plate.cells), cell(arena.allocate(plate.count)), arena.allocate(1)
    attempt: Program = [
        assign(plate.count, kept, own),
        *together[0].steps,
        *Factors(factors.logic, limits, conditional.definitions).definitions.program(),
        assign(1, cell(breach), ZERO),
        *fuse(accumulate(term.kernel.rows, cell(breach), term.kernel.value) for term in limits),
    ]
    fallback = [
        assign(plate.count, own, kept),
        *(step for update in singly for step in update.steps),
    ]
    call = Call(_together_if_possible, attempt, region(breach), fallback)
    return [together[0]._replace(steps=[call], usual_steps=attempt, is_exact=False)]
