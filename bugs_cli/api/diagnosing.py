"""What a run's model and chains tell about its draws, beyond the figures of the monitored nodes."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from bugs_cli.analysis import diagnostics
from bugs_cli.analysis.convergence import RHAT_LIMIT, Findings, Mixing, least_ess, mixing_of
from bugs_cli.analysis.summary import Summary, summarise
from bugs_cli.errors import BugsError, Notice
from bugs_cli.files.draws.traces import Nodes, Trace
from bugs_cli.graph.graph import Graph
from bugs_cli.jit.grouping import join
from bugs_cli.language.names import statements, variables
from bugs_cli.language.syntax import Call, Logical
from bugs_cli.posterior.roles import cells_of
from bugs_cli.sampling.chain import Chain
from bugs_cli.sampling.engine import Engine
from bugs_cli.sampling.stalls import Collapse, Trial, has_moved
from bugs_cli.wording import listed

_UNMONITORED_RHAT = 1.2
_LEAST_DRAWS, _ENOUGH_DRAWS = 50, 10_000
_MOST_VALUES = 4_000_000  # of the draws that are relabelled or correlated
_SIGNIFICANT, _LEAST_CORRELATION = 4.5, 0.1


def examine(
    engine: Engine,
    chains: Sequence[Chain],
    traces: Sequence[Trace],
    sentinels: Sequence[Trace],
    summary: Summary,
) -> Findings:
    """Look for stuck chains, unconverged sentinels, label switching and causes of slow mixing."""
    graph, count = engine.graph, len(traces[0].values)
    failing = any(
        node.rhat > RHAT_LIMIT or node.ess < least_ess(count)
        for node in mixing_of(summary).values()
    )
    # A copy of a chain may meet an error that the run itself stopped short of.
    with suppress(BugsError):
        if fault := _stuck(engine, chains, [*traces, *sentinels]):
            return Findings(faults=(fault,))
    longest = max(traces, key=lambda trace: len(trace.iterations))
    watched, sentinels = (
        [t for t in group if (t.iterations, len(t.values)) == (longest.iterations, count)]
        for group in (traces, sentinels)
    )
    named = {name for trace in traces for name in trace.nodes.names}
    unsettled = {name: rhat for name, rhat in _unsettled(sentinels).items() if name not in named}
    if not failing and not unsettled:
        return Findings()

    from bugs_cli.graph.warnings.covariates import uncentred_covariates
    from bugs_cli.inference.requirements import improper_priors

    unsettled = _influential(unsettled, sentinels, watched)
    relabelled: dict[str, Mixing] = {}
    if (failing or unsettled) and len(longest.iterations) >= _LEAST_DRAWS:
        with suppress(BugsError):
            relabelled = _relabelled(chains, watched + sentinels)
    unmonitored = {
        name: rhat
        for name, rhat in unsettled.items()
        if name not in relabelled or relabelled[name].rhat > _UNMONITORED_RHAT
    }
    ordered = _sorted_from(graph, {name.partition("[")[0] for name in relabelled})
    # An intrinsic CAR prior is flat in one direction only, which a constraint removes.
    flat = [p.variable.name for p in improper_priors(engine) if not p.distribution.axes]
    uncentred = uncentred_covariates(graph)
    return Findings((), unmonitored, relabelled, uncentred, ordered, flat=tuple(flat))


def _sorted_from(graph: Graph, names: set[str]) -> tuple[str, ...]:
    """The variables that the model defines by sorting any of these."""
    return tuple(
        statement.target.name
        for statement in statements(graph.model.body)
        if isinstance(statement, Logical)
        and isinstance(statement.value, Call)
        and statement.value.name == "sort"
        and variables(statement.value.arguments) & names
    )


def _stuck(engine: Engine, chains: Sequence[Chain], recorded: Sequence[Trace]) -> Notice | None:
    """Find a scale that has collapsed, or nodes that a chain cannot move."""
    graph, roles = engine.graph, engine.roles
    continuous = cells_of(plate for plate in roles.free if not plate.distribution.discrete)
    for chain in chains:
        trial = Trial(chain)
        for collapse in trial.collapses():
            # Under a sparse prior a scale rightly visits such values, if it comes and goes.
            if (collapse.growing and collapse.of_data) or _mixes_badly(collapse.cell, recorded):
                return _collapse_notice(graph, collapse)
        moving = graph.arena.mask()
        for nodes, values, _ in recorded:
            if len(values) == len(chains) and values.size:
                moving[nodes.cells] |= has_moved(*values[chain.number, [0, -1]])
        which = f" in chain {chain.number + 1}" if len(chains) > 1 else ""
        if len(frozen := trial.frozen(continuous[~moving[continuous]])):
            if collapses := [found for found in trial.collapses(logged=True) if found.growing]:
                return _collapse_notice(graph, collapses[0])
            return Notice(
                f"the sampler never moves {_names(graph, frozen)}{which}, so the draws are "
                "not from the posterior",
                graph.span_at(frozen[0]),
                hint="look for a density that is infinite, or possible at one value only; "
                "or try other initial values, or another --sampler",
            )
        # The trial has no jumps or tempering, which change several nodes together.
        if not chain.crossing and (locked := trial.locked()) and not moving[locked].any():
            return Notice(
                f"the sampler never moves {_names(graph, locked)}{which}: they have "
                "other likely values, which they can reach only by changing together",
                graph.span_at(locked[0]),
                hint="write them as one node, or tie them with dsum if their total is known",
            )
    return None


def _mixes_badly(cell: int, traces: Sequence[Trace]) -> bool:
    own = [trace.take(np.flatnonzero(trace.nodes.cells == cell)) for trace in traces]
    nodes = mixing_of(summarise(own)).values()
    return any(not node.rhat < _UNMONITORED_RHAT for node in nodes)


def with_collapse(graph: Graph, chains: Sequence[Chain], error: BugsError) -> BugsError:
    """If a scale has fallen so far that the arithmetic fails, add that cause to the error."""
    with suppress(BugsError):
        for collapse in (found for chain in chains for found in Trial(chain).collapses()):
            if collapse.growing:
                cause = _collapse_notice(graph, collapse)
                return error.amended(f"{cause.message}: {cause.notes[0]}", hint=cause.hint)
    return error


def _collapse_notice(graph: Graph, collapse: Collapse) -> Notice:
    name = graph.name_at(collapse.cell)
    verb, side = ("collapsed", "small") if collapse.falling else ("run away", "large")
    hint = f"give {name} a prior that rules out such {side} values"
    cause = f"its prior has much weight on {side} values, and the chain is caught among them"
    if collapse.growing and collapse.of_data:
        cause = (
            f"the density grows without bound as {name} goes on that way, so there is no "
            "posterior; tied observations, or any that the model can fit exactly, do this"
        )
        hint += ", or model the data as rounded"
    message = f"{name} has {verb} to {collapse.value:.3g}"
    return Notice(message, graph.span_at(collapse.cell), notes=(cause,), hint=hint)


def _names(graph: Graph, cells: Iterable[int]) -> str:
    return listed(map(graph.name_at, cells))


def _unsettled(sentinels: Sequence[Trace]) -> dict[str, float]:
    """The split R-hat of each sentinel that has not converged."""
    found: dict[str, float] = {}
    for nodes, values, kept in sentinels:
        if len(kept) >= _LEAST_DRAWS:
            with np.errstate(all="ignore"):
                draws = (values - values[0, 0]).transpose(2, 0, 1)
                rhats = diagnostics.scale_reduction(diagnostics.split(draws))
            found |= {nodes.names[n]: rhats[n] for n in np.flatnonzero(rhats > _UNMONITORED_RHAT)}
    return found


def _influential(
    unsettled: dict[str, float], sentinels: Sequence[Trace], watched: Sequence[Trace]
) -> dict[str, float]:
    """Keep the unconverged sentinels that are correlated with a monitored node.

    Many models leave some nodes unidentified on purpose, and those do no harm.
    """
    if not unsettled:
        return {}
    thin = math.ceil(sum(trace.values.size for trace in watched) / _MOST_VALUES)
    (nodes, hidden), (_, shown) = _joined(sentinels, thin), _joined(watched, thin)
    with np.errstate(all="ignore"):
        hidden, shown = (draws.reshape(-1, draws.shape[2]) for draws in (hidden, shown))
        hidden, shown = ((draws - draws.mean(0)) / draws.std(0) for draws in (hidden, shown))
        lag_one = (shown[1:] * shown[:-1]).mean(axis=0).clip(0, 0.99)
        error = np.sqrt((1 + lag_one) / (1 - lag_one) / len(shown))
        correlations = np.abs(hidden.T @ shown) / len(shown)
    linked = (correlations > np.maximum(_SIGNIFICANT * error, _LEAST_CORRELATION)).any(axis=1)
    names = (nodes.names[n] for n in np.flatnonzero(linked))
    return {name: unsettled[name] for name in names if name in unsettled}


def _joined(traces: Sequence[Trace], thin: int) -> tuple[Nodes, np.ndarray]:
    """Join the traces as if they were of one variable."""
    names = [name for trace in traces for name in trace.nodes.names]
    nodes = traces[0].nodes._replace(names=names, cells=join(t.nodes.cells for t in traces))
    return nodes, np.concatenate([trace.values[:, ::thin] for trace in traces], axis=2)


def _relabelled(chains: Sequence[Chain], traces: Sequence[Trace]) -> dict[str, Mixing]:
    """How the nodes mix once labels are matched, if label switching explains the trouble."""
    from bugs_cli.inference.labels.matching import match_labels

    thin = math.ceil(sum(trace.values.size for trace in traces) / _MOST_VALUES)
    nodes, draws = _joined(traces, min(thin, len(traces[0].iterations) // _ENOUGH_DRAWS or 1))
    if not (matched := match_labels(chains, nodes.cells, draws)):
        return {}
    moved = nodes._replace(names=[nodes.names[n] for n in matched.moved])
    kept = range(draws.shape[1])
    found = mixing_of(summarise([Trace(moved, matched.draws[:, :, matched.moved], kept)]))
    as_drawn = mixing_of(summarise([Trace(moved, draws[:, :, matched.moved], kept)]))
    # A symmetric model may mix slowly for another reason, which relabelling does not cure.
    if _excess(found) > _excess(as_drawn) / 3:
        return {}
    # The labels count as converged, so that only their components are judged.
    return found | {nodes.names[n]: Mixing(math.inf, 1.0) for n in matched.labels}


def _excess(mixing: dict[str, Mixing]) -> float:
    """The largest R-hat less 1. In a long run that is about 1 / ESS, which also counts."""
    return float(np.nanmax([0, *(max(node.rhat - 1, 1 / node.ess) for node in mixing.values())]))
