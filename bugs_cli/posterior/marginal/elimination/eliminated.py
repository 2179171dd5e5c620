"""Discrete nodes summed out of a density, however they are joined."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from bugs_cli.graph.terms import Term
from bugs_cli.jit.ir.expressions import ZERO, Node, apply, cell, const, select
from bugs_cli.jit.ir.programs import Call, Definition, Kernel, Program, accumulate, assign, region
from bugs_cli.jit.ir.schedule import clear
from bugs_cli.jit.routines import WIDTH, padded
from bugs_cli.posterior.factors import Factors, not_reading, rows_of
from bugs_cli.posterior.marginal.elimination.backward_sampling import drawing, script_of
from bugs_cli.posterior.marginal.elimination.circuit import Circuit
from bugs_cli.posterior.marginal.elimination.evaluation import backward, forward
from bugs_cli.posterior.marginal.elimination.grids import NO_VARIABLE, Grid
from bugs_cli.posterior.marginal.elimination.links import Links
from bugs_cli.posterior.marginal.elimination.rewriting import Rewriter
from bugs_cli.posterior.marginal.elimination.tables import Tables, adding_to
from bugs_cli.posterior.marginal.elimination.variables import Budget, CannotEliminate, Variables
from bugs_cli.posterior.marginal.elimination.windows import Windows, missed_priors, tails_of

_PER_EDGE, _PER_NODE = 10, 20  # operations


def _without_jumps(term: Term) -> Kernel:
    """The limits of a parameter's domain do not count as jumps, also once they are in a table."""
    value = term.kernel.value
    if term.kind != "domain":
        return term.kernel
    return term.kernel.with_values([select(apply("seam", value > -np.inf), ZERO, -np.inf)])


class Eliminated:
    """Raises CannotEliminate where more than `most` entries and edges would be needed."""

    def __init__(self, factors: Factors, windows: Windows, most: float) -> None:
        self._source, self.nodes, self.plates = factors, windows.nodes, windows.plates
        self._shift = factors.arena.allocate(1)
        self.inner = inner = factors.around(self.nodes.cells)
        self._variables = variables = Variables(self.nodes, Budget(most))
        links = Links(variables, windows.tops)
        rewriter = Rewriter(inner, variables, links)
        self._unchanged: list[Term] = []  # the rows that the nodes turn out not to change
        grids = [
            grid
            for term in inner.terms
            for piece in rewriter.rewritten(_without_jumps(term))
            for grid in self._grids(term._replace(kernel=piece))
        ]
        if not grids:
            raise CannotEliminate
        missed = missed_priors(factors.logic, windows, variables, rewriter)
        of_priors = [Grid(variables, kernel.value, kernel.rows) for kernel in missed]
        self._missed = [grid.entries(grid.examples) for grid in of_priors]
        tails = tails_of(factors.logic, windows, links, rewriter, cell(self._shift))
        self.definitions = factors.definitions.followed_by(rewriter.instances.definitions)
        of_tails = [Grid(variables, kernel.value, kernel.rows) for kernel in tails]
        self._tables = tables = Tables(factors.logic, variables, [*grids, *of_tails])
        self._summands = [s for some in tables.summands[: len(grids)] for s in some]
        self._tails = [s for some in tables.summands[len(grids) :] for s in some]
        self.circuit = circuit = Circuit(variables, tables)
        self._circuit_operations = _PER_EDGE * len(circuit.left) + _PER_NODE * circuit.size
        logs, definitions = (
            self._new_log_weights()
        )  # built to be costed, and kept for the first use
        self._spare: tuple[np.ndarray, list[Definition]] | None = logs, definitions
        steps = [*rewriter.instances.definitions, *definitions]
        weighing = sum(k.rows * (4 + k.row_cost) for k in steps if isinstance(k, Kernel))
        self.operations = self._circuit_operations + weighing  # for one value of the density
        self.is_cut_short = bool(tails)

    def _grids(self, term: Term) -> list[Grid]:
        kernel = term.kernel
        grid = Grid(self._variables, kernel.value, kernel.rows)
        if not len(fixed := np.flatnonzero(is_fixed := (grid.scopes == NO_VARIABLE).all(1))):
            return [grid]
        self._unchanged.append(
            term._replace(kernel=kernel.take(fixed).with_values([grid.entries(fixed).value]))
        )
        return [grid for rest in rows_of(term, ~is_fixed) for grid in self._grids(rest)]

    def _log_weights(self) -> tuple[np.ndarray, list[Definition]]:
        """Each use has cells of its own, so that what is monitored never changes a chain."""
        spare, self._spare = self._spare, None
        return spare or self._new_log_weights()

    def _new_log_weights(self) -> tuple[np.ndarray, list[Definition]]:
        logs = self._source.arena.allocate_aligned(self._tables.count)
        return logs, list(adding_to(self._source.logic, logs, self._summands))

    @cached_property
    def _work(self) -> list[np.ndarray]:
        """The mantissas, levels and shares of the circuit's nodes."""
        return list(self._source.arena.allocate_aligned(3, padded(self.circuit.size) + WIDTH))

    def _summing(self, logs: np.ndarray) -> tuple[np.ndarray, Call]:
        """The cells of the roots' logarithms, and the step that sets them."""
        arena, circuit = self._source.arena, self.circuit
        work, results = self._work, arena.allocate(len(circuit.roots))
        return results, Call(
            forward,
            region(logs)._replace(role="read"),
            region(results)._replace(role="write"),
            *map(region, work),
            *(circuit.ends, circuit.left, circuit.right, circuit.roots),
            *(circuit.weights, circuit.size, len(results)),
            backward=backward,
            operations=self._circuit_operations,
        )

    def _log_sum(self, results: np.ndarray) -> Node:
        return const(self.circuit.repeats) * cell(results)

    def _program(self, definitions: Sequence[Definition], wanted: np.ndarray) -> Program:
        every = self.definitions.followed_by(definitions)
        return every.upstream(self._source.arena.mask(wanted)).program()

    def roots(self) -> tuple[np.ndarray, list[Definition]]:
        """The cells of the roots' logarithms, and their definitions."""
        logs, definitions = self._log_weights()
        results, call = self._summing(logs)
        return results, [*definitions, call]

    def other_terms(self) -> list[Term]:
        """The rows of the density that are not in the circuit."""
        return [*not_reading(self._source.terms, self.inner.moving), *self._unchanged]

    def reduced(self) -> Factors:
        """The density without the nodes."""
        source, plate = self._source, self.plates[0]
        results, definitions = self.roots()
        kernel = accumulate(len(results), cell(plate.heads[0]), self._log_sum(results))
        terms = [*self.other_terms(), Term(kernel, "density", plate)]
        return Factors(source.logic, terms, self.definitions.followed_by(definitions))

    def root_owners(self) -> np.ndarray:
        """For each of the circuit's `root_of`, the cell of a node that it sums over."""
        first = list(range(len(self._variables.sizes)))
        for (arguments, _), link in self._variables.links.items():
            first[link] = first[arguments[0]]
        return self.nodes.cells[[first[variable] for variable, _ in self.circuit.finished]]

    @cached_property
    def _script(self) -> tuple[np.ndarray, np.ndarray]:
        return script_of(self.circuit, self._variables.sizes)

    def draws(self, stream: int) -> tuple[Program, np.ndarray]:
        """Steps that draw the nodes given the rest, and cells that are -inf if none is possible.

        The nodes then keep their values, which may be possible ones beyond a window.
        """
        results, definitions = self.roots()
        sizes, (cells, lower, *_) = self._variables.sizes, self.nodes
        draw, positions = drawing(self._source.arena, self._script, sizes, self._work[:2], stream)
        total = self._source.arena.allocate(1)
        steps = [*self._program(definitions, results), draw, *clear(total)]
        steps.append(accumulate(len(results), cell(total), cell(results)))
        drawn = const(lower) + cell(positions[: len(cells)])
        place = assign(len(cells), cell(cells), select(cell(total) > -np.inf, drawn, cell(cells)))
        return [*steps, place], results

    def neglected(self) -> tuple[Program, np.ndarray]:
        """Steps that bound the share of the mass at or past the windows' ends, and its cell.

        They compare the sum in which each end stands for its whole tail with that without the ends.
        The share is at least 1 if the windows miss a count's prior.
        """
        arena, logic = self._source.arena, self._source.logic
        (logs, definitions), share = self._log_weights(), arena.allocate(1)
        tails, both = arena.allocate(2, len(logs))
        results, call = self._summing(both)
        tail_steps = self._program(adding_to(logic, tails, self._tails), tails)
        missed = [accumulate(len(e.owners), cell(share), e.value) for e in self._missed]
        steps = [*self._program(definitions, logs), *clear(share), *self._program(missed, share)]
        for sign, shift in ((1, 0.0), (-1, -np.inf)):
            steps += [assign(1, cell(self._shift), const(shift)), *tail_steps]
            steps += [assign(len(logs), cell(both), cell(logs) + cell(tails)), call]
            steps.append(accumulate(len(results), cell(share), sign * self._log_sum(results)))
        return steps, share


def eliminated(factors: Factors, windows: Windows, most: float) -> Eliminated | None:
    try:
        return Eliminated(factors, windows, most)
    except CannotEliminate:
        return None
