"""What is computed only at the iterations that are kept."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bugs_cli.jit.codegen.linker import Linked, link
from bugs_cli.jit.ir.definitions import Definitions
from bugs_cli.jit.ir.expressions import cell
from bugs_cli.jit.ir.programs import Definition, accumulate
from bugs_cli.jit.passes.streamline import merge_branches
from bugs_cli.jit.routines import SIDE_STREAM
from bugs_cli.posterior.forward import forward_draws
from bugs_cli.posterior.logic import Logic
from bugs_cli.posterior.roles import Roles
from bugs_cli.posterior.smoothness import split_by_mask
from bugs_cli.sampling.planner import Plan


class Recorder(NamedTuple):
    cells: np.ndarray
    steps: Linked
    variant: tuple[int, int] = (0, 0)  # of the engine that it belongs to


def _deviance(logic: Logic) -> list[Definition]:
    graph = logic.graph
    with logic.arena.aside() as helpers:
        kernels = [term.kernel for term in graph.likelihood_terms()]
    total = cell(graph.deviance.offset)
    return logic.expand(helpers) + [
        accumulate(piece.rows, total, -2 * merge_branches(piece.value))
        for kernel in kernels
        for piece in logic.inliner.expand(kernel)
    ]


def recorder_for(logic: Logic, roles: Roles, plan: Plan, cells: np.ndarray) -> Recorder:
    """Its draws come from a stream of their own, so what is monitored never changes the chain."""
    graph = logic.graph
    needed = graph.ancestors(cells)
    added = []
    if needed[graph.deviance.offset]:
        added = _deviance(logic)
    _, wanted = split_by_mask([*roles.forward, *roles.integrated], needed)
    added += forward_draws(logic, wanted, SIDE_STREAM)
    every = Definitions.sorted([*logic.definitions, *added]) if added else logic.definitions
    read = logic.arena.mask(cells)
    program = every.upstream(read).program()
    if read[plan.summed].any():
        program = plan.draw_back + program
    (steps,) = link(program)
    return Recorder(np.ascontiguousarray(cells, np.int32), steps)
