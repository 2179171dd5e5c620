"""The log likelihood of each case at each draw, with a mixture's labels summed out."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bugs_cli.graph.meanings.likelihood import case_terms
from bugs_cli.graph.plates import Plate
from bugs_cli.graph.terms import Term, density_terms, terms_of
from bugs_cli.inference.observed_cases import Cases
from bugs_cli.inference.replay import Replay, States
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.expressions import cell
from bugs_cli.jit.ir.programs import accumulate
from bugs_cli.jit.traced import Traced
from bugs_cli.posterior.factors import posterior
from bugs_cli.posterior.logic import Logic
from bugs_cli.posterior.roles import assign_roles

MOST_LABELS = 100  # values of a discrete node that is summed out


class Labels(NamedTuple):
    """Discrete nodes that each bear on one case, and on nothing else."""

    plate: Plate
    cases: np.ndarray  # the head of each one's case
    lower: np.ndarray
    upper: np.ndarray


class Pointwise:
    def __init__(self, cases: Cases, summing: bool = True) -> None:
        self.cases, graph = cases, cases.graph
        self.labels = _private_labels(cases) if summing else []
        arena, logic = graph.arena, Logic(graph)
        totals = arena.allocate(len(cases.heads))
        self._position = cases.positions.copy()
        terms: list[Term] = []
        with arena.aside() as helpers:
            for plate in cases.plates:
                terms += terms_of(arena, plate) if plate.observed else case_terms(arena, plate)
            for labels in self.labels:
                self._position[labels.plate.heads] = self._position[labels.cases]
                terms += density_terms(arena, labels.plate)
        sums = [
            accumulate(piece.rows, cell(totals[self._position[piece.writes()[0]]]), piece.value)
            for term in terms
            for piece in logic.inliner.expand(term.kernel)
        ]
        self._replay = Replay(logic, [*logic.expand(helpers), *sums], totals)
        self._summed = join(labels.plate.heads for labels in self.labels)
        reads = self._replay.reads.copy()
        reads[self._summed] = False
        # The unknown nodes that the likelihood is a function of.
        self.parents = [
            part
            for plate in graph.plates
            if not plate.observed
            for part in plate.where(reads[plate.unknown_cells].any(1))
        ]
        self._read = reads

    def at(self, states: States) -> np.ndarray:
        """(chains, draws, cases), from states that hold every cell of `parents`."""
        states = states.only(self._read)
        if not self.labels:
            return self._replay.at(states)
        lower, upper = (
            np.concatenate([getattr(labels, end) for labels in self.labels])
            for end in ("lower", "upper")
        )
        spans = np.zeros(len(self.cases.heads))
        spans[self._position[self._summed]] = upper - lower
        values = np.concatenate(
            [states.values, np.empty((*states.values.shape[:2], len(lower)))], 2
        )
        both = States(join([states.cells, self._summed]), values)
        total = np.full((*values.shape[:2], len(spans)), -math.inf)
        for step in range(int(spans.max()) + 1):
            values[:, :, -len(lower) :] = np.minimum(lower + step, upper)
            terms = self._replay.at(both)
            # A label under which the case is impossible may give NaN, and adds nothing.
            np.logaddexp(total, terms, out=total, where=(step <= spans) & ~np.isnan(terms))
        return total

    def discrete_parent(self) -> Plate | None:
        """One whose mean would be no value of it, so that there is no deviance at the means."""
        return next((plate for plate in self.parents if plate.distribution.discrete), None)

    def at_means(self, states: States) -> np.ndarray:
        return self.at(states._replace(values=states.values.mean(axis=(0, 1), keepdims=True)))[0, 0]


def _private_labels(cases: Cases) -> list[Labels]:
    graph = cases.graph
    roles = assign_roles(graph)
    candidates = [plate for plate in roles.free if _few_values(plate)]
    if not candidates or len(graph.cuts):  # a cut hides children from the terms below
        return []
    factors, found = posterior(graph, roles), []
    # The cases that have no label yet.
    vacant = graph.arena.mask(cases.heads)
    for plate in candidates:
        if plate.count > len(cases.heads):
            continue
        conditional = factors.around(plate.heads)
        chosen, owners = conditional.owners(plate.heads)
        if len(chosen) < plate.count:
            continue
        heads = join(term.kernel.writes()[0] for term in conditional.terms)
        child = _only_child(plate, join(owners), heads)
        private = (child >= 0) & vacant[child]
        for part in plate.where(private):
            lower, upper = part.support()
            found.append(Labels(part, child[private], lower, upper))
            vacant[child[private]] = False
    return found


def _few_values(plate: Plate) -> bool:
    if not plate.distribution.discrete or plate.distribution.axes or plate.bounding:
        return False
    lower, upper = plate.support()
    fixed = not isinstance(lower, Traced) and not isinstance(upper, Traced)
    return fixed and bool((upper - lower < MOST_LABELS).all())


def _only_child(plate: Plate, owners: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """For each node of the plate its stochastic child, or -1 unless there is just one."""
    others = (owners >= 0) & (heads != plate.heads[owners])
    least, most = np.full(plate.count, np.iinfo(np.int32).max), np.full(plate.count, -1)
    np.minimum.at(least, owners[others], heads[others])
    np.maximum.at(most, owners[others], heads[others])
    return np.where(least == most, most, -1)
