"""The log likelihood of each case at each draw, with a mixture's labels summed out."""

from __future__ import annotations

import numpy as np

from bugs_cli.graph.meanings.likelihood import case_terms
from bugs_cli.graph.plates import Plate
from bugs_cli.graph.terms import Term, density_terms, terms_of
from bugs_cli.inference.observed_cases import Cases
from bugs_cli.inference.states import States
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.expressions import cell
from bugs_cli.jit.ir.programs import accumulate
from bugs_cli.posterior.evaluate import Probe
from bugs_cli.posterior.logic import Logic
from bugs_cli.posterior.marginal.case_labels import case_labels, sum_over_labels
from bugs_cli.posterior.marginal.discrete_nodes import ranges_of
from bugs_cli.posterior.roles import cells_of
from bugs_cli.posterior.smoothness import split_by_mask


class Pointwise:
    """Computes each case's log likelihood from draws of the unknown nodes in `parents`."""

    def __init__(self, cases: Cases, summing: bool = True) -> None:
        self.cases, graph = cases, cases.graph
        self.labels = case_labels(graph, cases.heads) if summing else {}
        arena, logic = graph.arena, Logic(graph)
        totals = arena.allocate(len(cases.heads))
        self._position = cases.positions.copy()
        terms: list[Term] = []
        with arena.aside() as helpers:
            for plate in cases.plates:
                terms += terms_of(arena, plate) if plate.observed else case_terms(arena, plate)
            for plate, heads in self.labels.items():
                self._position[plate.heads] = self._position[heads]
                terms += density_terms(arena, plate)
        sums = [
            accumulate(piece.rows, cell(totals[self._position[piece.writes()[0]]]), piece.value)
            for term in terms
            for piece in logic.inliner.expand(term.kernel)
        ]
        unknown = [plate for plate in graph.plates if not plate.observed]
        added = [*logic.expand(helpers), *sums]
        self._compute = Probe.of_definitions(logic, added, cells_of(unknown), totals)
        self._summed = ranges_of(logic, list(self.labels))
        self._inputs = np.setdiff1d(self._compute.given, self._summed.cells)
        # The unknown nodes that the likelihood is a function of.
        _, self.parents = split_by_mask(unknown, arena.mask(self._inputs))

    def at(self, states: States) -> np.ndarray:
        """The log likelihoods as (chains, draws, cases), from states that hold all `parents`."""
        if not self.labels:
            return self._compute(states.columns(self._compute.given))
        inputs, summed = states.columns(self._inputs), self._summed.cells
        values = np.dstack([inputs, np.empty((*inputs.shape[:2], len(summed)))])
        both = States(join([self._inputs, summed]), values)

        def given(labels: np.ndarray) -> np.ndarray:
            values[:, :, -len(labels) :] = labels
            return self._compute(both.columns(self._compute.given))

        return sum_over_labels(given, self._summed, self._position[summed])

    def discrete_parent(self) -> Plate | None:
        """A discrete parent, if there is one. The deviance at the means is then undefined."""
        return next((plate for plate in self.parents if plate.distribution.discrete), None)

    def at_means(self, states: States) -> np.ndarray:
        return self.at(states._replace(values=states.values.mean(axis=(0, 1), keepdims=True)))[0, 0]
