"""The full conditionals of many conditionally independent scalars, evaluated together.

Terms that reduce to sufficient statistics are summed once before an update. Only the remaining
terms are computed again at each point that the sampler tries.
"""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from bugs_cli.jit.autodiff.derivatives import gradient
from bugs_cli.jit.ir.expressions import ZERO, Node, apply, cell, select, walk
from bugs_cli.jit.ir.programs import Effect, Kernel, Program, accumulate, assign
from bugs_cli.jit.passes.streamline import fuse, with_sums_by_lines
from bugs_cli.jit.routines import INF, Floats, Memory, Steps, record, routine, run
from bugs_cli.posterior.algebra.expansion import ORIGIN, STEP, X
from bugs_cli.posterior.algebra.sufficient_statistics import Statistics
from bugs_cli.posterior.conditional_code import streamlined
from bugs_cli.posterior.factors import Conditional
from bugs_cli.posterior.supports import Support
from bugs_cli.sampling.updates import report_fault

_LEAST_LOG = -300.0


@record
class Scalars:
    """A batch as a routine sees it. Running `evaluate` sets `log_densities` from `points`."""

    evaluate: Steps
    points: Floats
    log_densities: Floats
    work: Floats  # spare cells, as many for each point as the sampler asks for
    blamed: int  # the cell that an error names


@routine
def evaluate_start(memory: Memory, batch: Scalars, count: int) -> bool:
    """Evaluate a batch at its present values. If one is impossible, report it and return False."""
    run(memory, batch.evaluate)
    for i in range(count):
        if not abs(batch.log_densities[i]) < INF:
            report_fault(memory, batch.blamed)
            return False
    return True


class Batch:
    """Scalar nodes that share no term. `log_density` has a cell for each node's conditional."""

    def __init__(
        self, conditional: Conditional, support: Support, owners: list[np.ndarray] | None
    ) -> None:
        """`owners` gives, for each row of each term, the position of the node that it belongs to.

        It may be None if the sufficient statistics make up the whole conditional.
        """
        self.conditional, self.support, self.arena = conditional, support, conditional.arena
        self.cells, self.count = support.cells, len(support.cells)
        self.log_density = self.arena.allocate(self.count)
        self.owners = owners
        # Unless the nodes are positive, statistics are taken about their present values.
        self.by_steps = not (support.lower >= 0).all()

    @cached_property
    def statistics(self) -> Statistics:
        kernels = None if self.owners is None else self.summands(self.log_density)
        return Statistics(self.conditional, self.by_steps, kernels)

    def summands(self, sums: np.ndarray) -> list[Kernel]:
        """The terms, each row adding to the one of `sums` that belongs to its cell."""
        assert self.owners is not None
        pairs = zip(self.conditional.kernels, self.owners, strict=True)
        return [accumulate(kernel.rows, cell(sums[owner]), kernel.value) for kernel, owner in pairs]

    def _clear_of_underflow(self, origin: Node, gathering: Program) -> Program:
        """Compute the statistics about a point at which no exponential is likely to underflow.

        A log rate with a vague prior and only zero counts wanders to where exp(x) is 0. Statistics
        taken there would lose the term that stops the node from jumping to a large value.
        """
        growing = {b: c for b, c in self.statistics.frozen.items() if b.op in ("exp", "expm1")}
        if not self.by_steps or not growing:
            return gathering
        cells = self.arena.allocate(3, self.count)
        self.arena.values[cells[:2]] = [[-math.inf], [math.inf]]
        (low, high, kept), own = map(cell, cells), cell(self.cells)
        safe, lowest, highest = apply("min", apply("max", own, low), high), low, high
        for basis, coefficient in growing.items():
            rate = gradient(basis.args[0], [STEP]).get(STEP, ZERO)
            edge = origin + (_LEAST_LOG - apply("log", apply("abs", coefficient))) / rate
            known = apply("abs", edge) < math.inf
            lowest = select(known & (rate > 0), edge, lowest)
            highest = select(known & (rate < 0), edge, highest)

        def setting(*pairs: tuple[Node, Node]) -> Kernel:
            return Kernel(self.count, [Effect("set", *pair) for pair in pairs])

        before = setting((kept, own), (origin, safe), (own, safe))
        return [before, *gathering, setting((own, kept), (low, lowest), (high, highest))]

    def scalars(
        self, points: np.ndarray, value: Node, extra: Node, work: int
    ) -> tuple[Program, Scalars]:
        """Steps to run once before an update, and the record that its routine takes.

        An evaluation stores `value`, an expression of `points`, in the nodes. It adds `extra`, such
        as a log Jacobian, to their log densities. Each node gets `work` spare cells.
        """
        statistics, own = self.statistics, cell(self.cells)
        origin = cell(self.arena.allocate(self.count))
        direct = streamlined(self.conditional, statistics.direct)
        centred = not {ORIGIN, STEP}.isdisjoint(walk(*statistics.bases))
        prepare: Program = [assign(self.count, origin, own)] if centred else []
        if statistics.bases:
            meanings = {X: value, ORIGIN: origin, STEP: value - origin}
            steps, density = statistics.log_density(self.cells, meanings)
            prepare += self._clear_of_underflow(
                origin, with_sums_by_lines(self.conditional.definitions).program() + steps
            )
            extra = extra + density
        effects = [Effect("set", own, value), Effect("set", cell(self.log_density), extra)]
        evaluate = [Kernel(self.count, effects), *direct.changing.program(), *fuse(direct.kernels)]
        spare = self.arena.allocate(work * self.count)
        record = Scalars(evaluate, points, self.log_density, spare, int(self.cells[0]))
        return prepare + direct.prepare, record


def separable(conditional: Conditional, support: Support) -> Batch | None:
    """All the nodes as one batch, if sufficient statistics make up the conditional of each."""
    cycles = conditional.logic.graph.cycles
    if support.discrete or (cycles.take(support.cells, mode="clip") >= 0).any():
        return None
    batch = Batch(conditional, support, None)
    return None if batch.statistics.direct else batch
