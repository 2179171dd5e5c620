"""Posterior predictive checks (Gelman, Meng and Stern, 1996): the data beside their replicates.

The p-value is a mid-p-value, in which ties count half.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from bugs_cli.analysis.summary import Summary, summarise
from bugs_cli.files.draws.traces import Nodes, Trace
from bugs_cli.graph.graph import Graph
from bugs_cli.graph.meanings.assign import Meaning

CHECK_FIGURES = ("observed", "p")
_STATISTICS = {
    "mean": lambda x: x.mean(axis=-1),
    "sd": lambda x: x.std(axis=-1, ddof=1),
    "min": lambda x: x.min(axis=-1),
    "max": lambda x: x.max(axis=-1),
}


def check_nodes(fitted: Graph, traces: Sequence[Trace]) -> Summary:
    """Summarise each replicated node, with its observed value and p-value if it has them."""
    return _checked([(trace, _observed(fitted, trace.nodes)) for trace in traces])


def check_statistics(fitted: Graph, traces: Sequence[Trace]) -> Summary:
    """Check the mean, sd and extremes of each variable, over its observed elements."""
    pairs = []
    for trace in traces:
        observed = _observed(fitted, trace.nodes)
        seen = np.flatnonzero(~np.isnan(observed) | np.isnan(observed).all())
        if len(seen) < 2:
            pairs += [(trace.take(seen), observed[seen])] * len(seen)
            continue
        names = [f"{word}({trace.nodes.variable})" for word in _STATISTICS]
        with np.errstate(all="ignore"):
            replicated, real = (
                np.stack([statistic(x[..., seen]) for statistic in _STATISTICS.values()], axis=-1)
                for x in (trace.values, observed)
            )
        pairs.append((Trace(trace.nodes._replace(names=names), replicated, trace.iterations), real))
    return _checked(pairs)


def _observed(fitted: Graph, nodes: Nodes) -> np.ndarray:
    """The nodes' values under the real data, or NaN where those do not decide them.

    All are NaN if some are censored, because the ones that were seen are then no fair sample.
    """
    variable = fitted.variables[nodes.variable]
    if fitted.meanings.within(variable, Meaning.CENSORED).any():
        return np.full(len(nodes.cells), math.nan)
    cells = variable.offset + (nodes.indices - 1) @ np.array(variable.strides, int)
    return np.where(fitted.arena.known[cells], fitted.arena.values[cells], math.nan)


def _checked(pairs: Sequence[tuple[Trace, np.ndarray]]) -> Summary:
    summary = summarise([trace for trace, _ in pairs])
    for (nodes, values, _), observed in pairs:
        # Ties count half, so that p is near 1/2 where a discrete statistic fits.
        ties = np.isclose(values, observed, rtol=1e-12, atol=0)
        above = np.where(ties, 0.5, values > observed).mean(axis=(0, 1))
        above[np.isnan(observed) | np.isnan(values).any(axis=(0, 1))] = math.nan
        for name, *figures in zip(nodes.names, observed.tolist(), above.tolist(), strict=True):
            summary[name] |= dict(zip(CHECK_FIGURES, figures, strict=True))
    return summary
