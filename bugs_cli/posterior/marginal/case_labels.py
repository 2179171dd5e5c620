"""Summing a mixture's labels out of each case's likelihood, as DIC, WAIC and LOO need.

A label is summed out only if it bears on one case and on nothing else, and a case has at most one
such label. So every label can be given its next value at once.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from bugs_cli.graph.graph import Graph
from bugs_cli.graph.plates import Plate
from bugs_cli.jit.grouping import join
from bugs_cli.jit.traced import Traced
from bugs_cli.posterior.factors import posterior
from bugs_cli.posterior.marginal.discrete_nodes import separate_terms
from bugs_cli.posterior.roles import assign_roles
from bugs_cli.posterior.supports import Support

MOST_LABELS = 100  # values of a discrete node that is summed out


def case_labels(graph: Graph, cases: np.ndarray) -> dict[Plate, np.ndarray]:
    """The plates of labels, each with the heads of its nodes' cases. `cases` are all such heads."""
    roles = assign_roles(graph)
    candidates = [plate for plate in roles.free if _few_values(plate) and plate.count <= len(cases)]
    if not candidates or len(graph.cuts):  # a cut hides children from the terms below
        return {}
    factors = posterior(graph, roles)
    found: dict[Plate, np.ndarray] = {}
    unlabelled = graph.arena.mask(cases)
    for plate in candidates:
        if separate := separate_terms(factors, plate):
            conditional, owners = separate
            heads = join(term.kernel.writes()[0] for term in conditional.terms)
            child = _only_child(plate, join(owners), heads)
            private = (child >= 0) & unlabelled[child]
            found |= dict.fromkeys(plate.where(private), child[private])
            unlabelled[child[private]] = False
    return found


def sum_over_labels(
    log_densities: Callable[[np.ndarray], np.ndarray], labels: Support, places: np.ndarray
) -> np.ndarray:
    """The log of each case's density, summed over the values of its label.

    `log_densities` takes a value for every label, and gives an array whose last axis runs over the
    cases. `places` says where each label's case is on that axis.
    """
    total = np.fmax(log_densities(labels.lower), -math.inf)  # an undefined density adds nothing
    spans = np.zeros(total.shape[-1])
    spans[places] = labels.upper - labels.lower
    for step in range(1, int(spans.max()) + 1):
        terms = log_densities(np.minimum(labels.lower + step, labels.upper))
        np.logaddexp(total, terms, out=total, where=(step <= spans) & ~np.isnan(terms))
    return total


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
