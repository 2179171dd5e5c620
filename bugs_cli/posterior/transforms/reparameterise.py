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
from bugs_cli.posterior.factors import Conditional, Factors, rows_of, written_out
from bugs_cli.posterior.logarithms import without_codes
from bugs_cli.posterior.logic import Logic
from bugs_cli.posterior.transforms.unconstrain import Transform


class Reparameterised(NamedTuple):
    conditional: Conditional  # of the coordinates
    unconstrain: Program  # sets the coordinates from the nodes
    constrain: Program  # sets the nodes from the coordinates
    # All of `enter` that is needed when only other nodes have moved since `leave`. The rest would
    # lose what the coordinates know about values that have rounded to the end of their range.
    unconstrain_again: Program


def _assignment(cells: np.ndarray, value: Value) -> Kernel:
    return assign(cells.size, cell(cells.ravel()), flatten(node_of(value), cells.shape))


def _summand(plate: Plate, value: Value) -> Term:
    shape = shape_of(value) or (1,)
    kernel = accumulate(math.prod(shape), cell(plate.heads[0]), flatten(node_of(value), shape))
    return Term(kernel, "density", plate)


def _entering(
    logic: Logic, transforms: Sequence[Transform], shares: Sequence[np.ndarray], is_constant: bool
) -> Program:
    arena = logic.arena
    with arena.aside() as definitions:
        for transform, own in zip(transforms, shares, strict=True):
            if transform.is_constant == is_constant:
                line = transform.noncentring.cells if transform.noncentring else own
                write(arena, line, transform.backward(read(arena, transform.cells)))
            if transform.noncentring and not is_constant:
                definitions += transform.helpers
                write(
                    arena,
                    own,
                    transform.noncentring.backward(read(arena, transform.noncentring.cells)),
                )
    return logic.complete(definitions).program()


def reparameterise(
    factors: Factors, transforms: Sequence[Transform], coordinates: np.ndarray, whole: bool = False
) -> Reparameterised:
    """The transforms take `coordinates` in turn. `whole` keeps the terms that they do not move."""
    arena, logic = factors.arena, factors.logic
    ends = np.cumsum([math.prod(transform.shape) for transform in transforms])
    shares = [
        s.reshape(c.shape) for s, c in zip(np.split(coordinates, ends), transforms, strict=False)
    ]
    first, again = (
        _entering(logic, transforms, shares, is_constant) for is_constant in (True, False)
    )
    values: list[Definition] = []
    sealed: list[Definition] = []  # kept in their cells, so that those have adjoints
    slopes = []
    with arena.aside() as helpers:
        helpers += [helper for transform in transforms for helper in transform.helpers]
        for transform, own in zip(transforms, shares, strict=True):
            if transform.noncentring:
                value, slope = transform.noncentring.forward(read(arena, own))
                own = transform.noncentring.cells
                sealed += logic.expand([_assignment(own, value)])
                slopes.append(_summand(transform.plate, slope))
            value, slope = transform.forward(read(arena, own))
            values += logic.expand([_assignment(transform.cells, value)])
            slopes.append(_summand(transform.plate, slope))
    cells = join(transform.cells for transform in transforms)
    source = factors if whole else factors.around(cells)
    carried = arena.mask(cells)
    terms = written_out(slopes, logic.inliner)
    for term in source.terms:
        # The transforms keep their nodes inside the bounds.
        implied = carried[term.kernel.writes()[0]] & (term.kind == "support")
        terms += rows_of(term, ~implied)
    added = [*logic.expand(helpers), *values, *sealed]
    readers = [*added, *(term.kernel for term in terms), *source.definitions]
    beneath = [*logic.needed_by(readers), *source.definitions.where(~logic.defined())]
    sealed += logic.cut_definitions(beneath)
    is_coded = any(any(transform.plate.coded) for transform in transforms)
    inliner = Inliner(arena, beneath + added, sealed, without_codes if is_coded else lambda n: n)
    terms = written_out(terms, inliner)
    conditional = Conditional(logic, terms, inliner.definitions, coordinates[: ends[-1]])
    leave = inliner.definitions.upstream(arena.mask(cells)).program()
    return Reparameterised(conditional, first + again, leave, again)
