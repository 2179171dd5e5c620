"""An approximation to a model's posterior, summarised as a run is."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bugs_cli.analysis.summary import FIGURES, Summary
from bugs_cli.api import limits
from bugs_cli.api.model import Model
from bugs_cli.api.selecting import select_all, select_default
from bugs_cli.api.tasks.evidence import several_inits
from bugs_cli.errors import BugsError, Notice
from bugs_cli.files.draws.traces import Nodes
from bugs_cli.inference.approx.fit import Approximation, Approximator
from bugs_cli.inference.normals import balanced_noise
from bugs_cli.jit.grouping import join
from bugs_cli.posterior.evaluate import Probe
from bugs_cli.posterior.roles import cells_of
from bugs_cli.wording import listed

_DRAWS = 20_000
_MOST_VALUES = 20_000_000


class Approximated(NamedTuple):
    method: str
    found: Approximation
    nodes: Summary
    notices: list[Notice]


def approximate(
    model: Model,
    method: str,
    monitor: Sequence[str] = (),
    starts: int | None = None,
    seed: int = limits.DEFAULT_SEED,
) -> Approximated:
    """`method` is "mode", "maximum likelihood", "laplace" or "variational"."""
    chosen = select_all(model.graph, monitor)
    approximator = Approximator(model.engine, several_inits(model, starts), seed)
    if method in ("laplace", "variational"):
        found = approximator.laplace() if method == "laplace" else approximator.variational()
    else:
        found = approximator.mode(with_prior=method == "mode")
    chosen = _available(model, found, chosen)
    nodes = _summary(model, found, chosen, approximator.rng)
    return Approximated(method, found, nodes, approximator.chains.notices + approximator.notices)


def _available(model: Model, found: Approximation, named: list[Nodes]) -> list[Nodes]:
    """The nodes to report. Summed-out nodes have no values, nor have predictions at a mode."""
    graph, roles = model.graph, model.engine.roles
    absent = graph.arena.mask(cells_of(roles.free))
    absent[found.joint.cells] = False
    lost = np.flatnonzero(absent)
    for plate in (*roles.forward, *roles.integrated):
        absent[plate.unknown_cells] = (
            found.mode is not None or graph.ancestors(plate.heads)[lost].any()
        )
    model.engine.factors.logic.definitions.spread(absent, join([]))
    seen = graph.arena.mask(*(plate.heads for plate in (*roles.observed, *roles.integrated)))
    parents = graph.parents_of(seen[: graph.size])
    absent[graph.deviance.offset] = absent[parents[parents < graph.size]].any()
    for nodes in named:
        if absent[nodes.cells].any():
            raise BugsError(
                f"{nodes.names[absent[nodes.cells].argmax()]} has no value in this approximation",
                notes=[
                    "discrete nodes are summed out, a mode has no predictions, and the maximum of "
                    "the likelihood has only the nodes that the data depend on directly"
                ],
                hint="sample it with 'pybugs run'",
            )
    if named:
        return named
    chosen = select_default(graph, model.tell)
    if left := [nodes.variable for nodes in chosen if absent[nodes.cells].all()]:
        model.tell(Notice(f"left out, for having no value here: {listed(left)}", severity="note"))
    return [nodes.take(np.flatnonzero(~absent[nodes.cells])) for nodes in chosen]


def _summary(
    model: Model, found: Approximation, chosen: list[Nodes], rng: np.random.Generator
) -> Summary:
    joint, cells = found.joint, join(nodes.cells for nodes in chosen)
    probe = Probe(joint.arena, model.engine.recorder(cells).steps, joint.cells, cells, rng)

    def compute(states: np.ndarray) -> np.ndarray:
        return model.engine.factors.logic.as_numbers(cells, probe(states))

    columns = {figure: np.full(len(cells), math.nan) for figure in FIGURES}
    if found.normal:
        count = min(_DRAWS, max(_MOST_VALUES // (len(cells) + joint.size), 1000))
        limits.check_storage(max(count, 4 * joint.size) * len(cells))
        draws = compute(joint.values(found.normal.at(balanced_noise(count, joint.size, rng))))
        with np.errstate(all="ignore"):
            quantiles = np.quantile(draws, (0.025, 0.5, 0.975), axis=0)
            columns |= dict(zip(("q2.5", "median", "q97.5"), quantiles, strict=True))
            columns |= {"mean": draws.mean(0), "sd": draws.std(0)}
    if found.mode is not None:
        columns["mean"] = columns["median"] = compute(found.mode[None])[0]
    names = (name for nodes in chosen for name in nodes.names)
    return {name: {f: float(columns[f][k]) for f in FIGURES} for k, name in enumerate(names)}
