"""Tests of the ranks, pooled by motif, by pair of motifs and by sampler."""

from collections import defaultdict
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import stats

LEAST_SCORES = 8


class Pool(NamedTuple):
    """The scores of one quantity in models with these motifs, or of the nodes of one sampler."""

    motifs: tuple[str, ...]
    quantity: tuple[str, str] | None = None
    sampler: str | None = None

    def __str__(self):
        if self.sampler:
            return f"nodes that get {self.sampler}"
        owner, name = self.quantity
        among = " with ".join(self.motifs) or "any motifs"
        return f"{name}{f' of {owner}' if owner else ''}, in models of {among}"

    def score_in(self, fit):
        scores = fit.by_sampler if self.sampler else fit.by_quantity
        return scores.get(self.sampler or self.quantity)


def pools_of(motifs, fit):
    yield from (Pool((), sampler=sampler) for sampler in fit.by_sampler)
    for quantity in fit.by_quantity:
        if owner := quantity[0]:
            groups = {tuple(sorted({owner, other})) for other in motifs}
        else:
            groups = {(), *combinations(motifs, 1), *combinations(motifs, 2)}
        yield from (Pool(group, quantity) for group in sorted(groups))


def p_value(scores):
    """For independent standard normal scores, against a shift and a change of spread."""
    count, scores = len(scores), np.asarray(scores)
    if count < LEAST_SCORES:
        return 1.0
    squares = scores @ scores
    tails = (
        stats.norm.sf(abs(scores.sum()) / count**0.5),
        *(tail(squares, count) for tail in (stats.chi2.sf, stats.chi2.cdf)),
    )
    return min(4 * min(tails), 1.0)


def pooled(outcomes):
    found = defaultdict(list)
    for outcome in outcomes:
        for fit in outcome.fits:
            for pool in pools_of(outcome.motifs, fit):
                found[pool].append(pool.score_in(fit))
    return found


def described(scores):
    return f"{len(scores)} scores, mean {np.mean(scores):+.2f}, sd {np.std(scores):.2f}"
