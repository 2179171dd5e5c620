"""Running a sampler of real numbers on a batch of nodes, whatever their support.

A bounded node is mapped to the real line by a log or a logit, with the Jacobian in its density.
A count is the floor of a real number, which is first drawn uniformly given the count.
"""

from __future__ import annotations

import math

from bugs_cli.jit.ir.expressions import apply, cell, const, select
from bugs_cli.jit.ir.programs import Call, Program, assign, region
from bugs_cli.jit.routines import MAIN_STREAM, Routine
from bugs_cli.jit.traced import node_of, read
from bugs_cli.posterior.transforms.scalar import from_line, to_line
from bugs_cli.sampling import tuning
from bugs_cli.sampling.samplers.batched import Batch

_LEAST_WIDTH = 1e-100


def real_line_steps(batch: Batch, sampler: Routine, work: int) -> tuple[Program, Program]:
    """Steps that run the sampler, and steps that set the nodes from the points where it ended.

    The sampler takes the arguments of `slice_sample`, and gets `work` spare cells for each node.
    It needs the second list only if its last evaluation may have been somewhere else.
    """
    arena, support, count = batch.arena, batch.support, batch.count
    points, widths = arena.allocate(2, count)
    arena.values[widths] = tuning.FIRST_WIDTH
    own, point = cell(batch.cells), cell(points)
    if support.discrete:
        value, start = apply("floor", point), own + apply("uniform", MAIN_STREAM)
        inside = (value >= const(support.lower)) & (value <= const(support.upper))
        # A value outside the support is never stored, since logical nodes may rely on the bounds.
        value, extra = select(inside, value, own), select(inside, 0, -math.inf)
    else:
        value, extra = map(node_of, from_line(read(arena, points), *support.ends, support.coded))
        start = node_of(to_line(read(arena, batch.cells), *support.ends, support.coded))
    prepare, scalars = batch.scalars(points, value, extra, work)
    least_width = tuning.LEAST_DISCRETE_WIDTH if support.discrete else _LEAST_WIDTH
    call = Call(sampler, scalars, region(widths), count, least_width)
    return [*prepare, assign(count, point, start), call], [assign(count, own, value)]
