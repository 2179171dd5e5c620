"""The change of variables: a block's conditional as a density of unconstrained coordinates."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.graph.terms import Term
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.expressions import cell
from bugs_cli.jit.ir.programs import Definition, Kernel, Program, accumulate, assign
from bugs_cli.jit.passes.inlining import Inliner
from bugs_cli.jit.traced import Value, flatten, node_of, read, shape_of, write
from bugs_cli.posterior.factors import Conditional, Factors, without_own, written_out
from bugs_cli.posterior.logarithms import without_codes
from bugs_cli.posterior.logic import Logic
from bugs_cli.posterior.transforms.unconstrain import Transform

Shares = Sequence[tuple[Transform, np.ndarray]]  # each transform and the cells of its coordinates


class Reparameterised(NamedTuple):
    conditional: Conditional  # of the coordinates
    unconstrain: Program  # sets the coordinates from the nodes
    constrain: Program  # sets the nodes from the coordinates
    # The part of `unconstrain` that is needed when only other nodes have moved. To run the rest
    # would lose what the coordinates know about values that have rounded to an end of their range.
    unconstrain_again: Program


def _assignment(cells: np.ndarray, value: Value) -> Kernel:
    return assign(cells.size, cell(cells.ravel()), flatten(node_of(value), cells.shape))


def _jacobian_term(plate: Plate, log_jacobian: Value) -> Term:
    shape = shape_of(log_jacobian) or (1,)
    value = flatten(node_of(log_jacobian), shape)
    return Term(accumulate(math.prod(shape), cell(plate.heads[0]), value), "density", plate)


def _unconstraining(logic: Logic, shares: Shares, is_constant: bool) -> Program:
    """Inverts the constant maps, or else the others. Non-centring is never constant."""
    arena = logic.arena
    with arena.aside() as definitions:
        for transform, own in shares:
            noncentring = transform.noncentring
            line = noncentring.cells if noncentring else own
            if transform.is_constant == is_constant:
                write(arena, line, transform.backward(read(arena, transform.cells)))
            if noncentring and not is_constant:
                definitions += transform.helpers
                write(arena, own, noncentring.backward(read(arena, line)))
    return logic.complete(definitions).program()


def reparameterise(
    factors: Factors, transforms: Sequence[Transform], coordinates: np.ndarray, whole: bool = False
) -> Reparameterised:
    """The transforms take `coordinates` in turn. `whole` keeps the terms that they do not move."""
    arena, logic = factors.arena, factors.logic
    ends = np.cumsum([math.prod(transform.shape) for transform in transforms], dtype=int)
    parts = zip(transforms, np.split(coordinates, ends), strict=False)
    shares = [(transform, own.reshape(transform.shape)) for transform, own in parts]
    first, again = _unconstraining(logic, shares, True), _unconstraining(logic, shares, False)
    values: list[Definition] = []
    sealed: list[Definition] = []  # not inlined, so that their cells have derivatives of their own
    jacobians = []
    with arena.aside() as helpers:
        helpers += [helper for transform in transforms for helper in transform.helpers]
        for transform, own in shares:
            if transform.noncentring:
                value, log_jacobian = transform.noncentring.forward(read(arena, own))
                own = transform.noncentring.cells
                sealed += logic.expand([_assignment(own, value)])
                jacobians.append(_jacobian_term(transform.plate, log_jacobian))
            value, log_jacobian = transform.forward(read(arena, own))
            values += logic.expand([_assignment(transform.cells, value)])
            jacobians.append(_jacobian_term(transform.plate, log_jacobian))
    cells = join(transform.cells for transform in transforms)
    source = factors if whole else factors.around(cells)
    terms = written_out(jacobians, logic.inliner)
    # The transforms keep their nodes inside the bounds, so those need no test.
    included = arena.mask(*(t.cells for t in transforms if t.includes_prior))
    terms += without_own(
        without_own(source.terms, included, "density"), arena.mask(cells), "support"
    )
    added = [*logic.expand(helpers), *values, *sealed]
    readers = [*added, *(term.kernel for term in terms), *source.definitions]
    beneath = [*logic.needed_by(readers), *source.definitions.where(~logic.defined())]
    sealed += logic.cut_definitions(beneath)
    is_coded = any(any(transform.plate.coded) for transform in transforms)
    inliner = Inliner(arena, beneath + added, sealed, without_codes if is_coded else lambda n: n)
    terms = written_out(terms, inliner)
    conditional = Conditional(logic, terms, inliner.definitions, join(own for _, own in shares))
    constrain = inliner.definitions.upstream(arena.mask(cells)).program()
    return Reparameterised(conditional, first + again, constrain, again)
