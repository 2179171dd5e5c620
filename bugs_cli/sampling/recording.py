"""What is computed only at the iterations that are kept."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bugs_cli.graph.generating import drawn
from bugs_cli.graph.plates import Plate
from bugs_cli.jit import ops
from bugs_cli.jit.definitions import Definitions
from bugs_cli.jit.linker import Linked, link
from bugs_cli.jit.nodes import cell
from bugs_cli.jit.routines import SIDE_STREAM
from bugs_cli.jit.steps import Definition, Program, accumulate
from bugs_cli.jit.streamline import merge_branches
from bugs_cli.jit.traced import write
from bugs_cli.library.logs import log_sum
from bugs_cli.sampling.factors import Logic
from bugs_cli.sampling.roles import Roles, cells_of


class Recorder(NamedTuple):
    cells: np.ndarray
    steps: Linked


def _with_weights_normalised(logic: Logic, plate: Plate) -> Plate:
    """Weights that have all underflowed keep their ratios only in their logarithms."""
    params = plate.distribution.params
    if not (plate.distribution.discrete and params and params[0].name == "p" and params[0].axes):
        return plate
    coded = cells_of(p for p in logic.graph.plates if p.coded.zero and not p.distribution.axes)
    weights, *others = plate.params
    if not len(coded) or not logic.parents(weights)[coded].any():
        return plate
    logs = ops.log(weights)
    return replace(plate, params=(ops.exp(logs - log_sum(logs)[..., None]), *others))


def forward_draws(logic: Logic, plates: Iterable[Plate], stream: int) -> list[Definition]:
    tape = logic.tape
    with tape.aside() as definitions:
        for plate in (_with_weights_normalised(logic, plate) for plate in plates):
            value = ops.broadcast_to(drawn(plate, ops.TracedDraws(tape, stream)), plate.cells.shape)
            flat = value.reshape((plate.count, plate.unknown.size))
            write(tape, plate.unknown_cells, flat[:, plate.unknown.ravel()])
    return logic.expand(definitions)


def drawn_back(roles: Roles) -> Program:
    return [step for _, steps in roles.summed for step in steps]


def _deviance(logic: Logic) -> list[Definition]:
    graph = logic.graph
    with logic.tape.aside() as helpers:
        kernels = [term.kernel for term in graph.likelihood_terms()]
    total = cell(graph.deviance.offset)
    return logic.expand(helpers) + [
        accumulate(piece.rows, total, -2 * merge_branches(piece.value))
        for kernel in kernels
        for piece in logic.inliner.expand(kernel)
    ]


def recorder_for(logic: Logic, roles: Roles, cells: np.ndarray) -> Recorder:
    """Its draws come from a stream of their own, so what is monitored never changes the chain."""
    graph = logic.graph
    needed = graph.ancestors(cells)
    added = []
    if needed[graph.deviance.offset]:
        added = _deviance(logic)
    unsampled = [*roles.forward, *roles.integrated]
    wanted = [part for p in unsampled for part in p.where(needed[p.unknown_cells].any(1))]
    added += forward_draws(logic, wanted, SIDE_STREAM)
    every = Definitions.sorted([*logic.definitions, *added]) if added else logic.definitions
    read = logic.tape.mask(cells)
    program = every.upstream(read).program()
    if any(read[plate.cells].any() for plate, _ in roles.summed):
        program = drawn_back(roles) + program
    (steps,) = link(program)
    return Recorder(np.ascontiguousarray(cells, np.int32), steps)
