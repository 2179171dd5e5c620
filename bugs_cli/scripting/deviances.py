"""The DIC table of WinBUGS and OpenBUGS, and the monitors of JAGS's dic module.

Each keeps the deviance and the unknown parents of the data, and works the rest out when asked.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from bugs_cli.api import limits
from bugs_cli.api.stored.draw_sources import nodes_at
from bugs_cli.errors import BugsError
from bugs_cli.files.draws.traces import Trace
from bugs_cli.inference.compare.plummer_penalties import Penalties, penalties
from bugs_cli.inference.compare.pointwise import Pointwise
from bugs_cli.inference.observed_cases import Cases
from bugs_cli.inference.replay import States
from bugs_cli.jit.grouping import join
from bugs_cli.posterior.roles import cells_of
from bugs_cli.scripting.session import Session

_MOST_AN_ITERATION = 2000  # R front ends always ask for DIC, so a large model's parents are thinned
_VALUES_AT_ONCE = 1 << 22


def watch(session: Session, purpose: str, thin: int | None = None) -> None:
    graph = session.compiled().graph
    parents = cells_of(_pointwise(session).parents)
    thin = thin or 1 + len(parents) // _MOST_AN_ITERATION
    session.monitor("deviance", thin, purpose)
    for nodes in nodes_at(graph, parents):
        session.start().watch(nodes, thin, purpose)


def _pointwise(session: Session) -> Pointwise:
    return Pointwise(Cases(session.compiled().graph), summing=False)


def _states(traces: list[Trace]) -> States:
    values = np.concatenate([trace.values for trace in traces], axis=2)
    return States(join(trace.nodes.cells for trace in traces), values)


def _mean_deviances(pointwise: Pointwise, states: States) -> np.ndarray:
    chains, draws, _ = states.values.shape
    step = max(1, _VALUES_AT_ONCE // (chains * len(pointwise.cases.heads)))
    parts = (states._replace(values=states.values[:, n : n + step]) for n in range(0, draws, step))
    return -2 * sum(pointwise.at(part).sum(axis=(0, 1)) for part in parts) / (chains * draws)


def by_variable(session: Session, purpose: str) -> dict[str, tuple[float, float]] | None:
    """Dbar and Dhat of each observed variable and in total, unless there is no Dhat."""
    pointwise, states = _pointwise(session), _states(session.traces("*", purpose))
    cases = pointwise.cases
    if pointwise.discrete_parent() or cases.obstacles or not cases.plates:
        return None
    both = np.column_stack([_mean_deviances(pointwise, states), -2 * pointwise.at_means(states)])
    sums: dict[str, np.ndarray] = {}
    for plate in cases.plates:
        name = plate.variable.name
        sums[name] = sums.get(name, 0) + both[cases.positions[plate.heads]].sum(axis=0)
    rows = {name: (float(mean), float(plugged)) for name, (mean, plugged) in sums.items()}
    total = both.sum(axis=0)
    return (
        rows | {"total": (float(total[0]), float(total[1]))} if np.isfinite(total).all() else None
    )


def by_node(session: Session, what: str, purpose: str) -> Iterator[tuple[str, float]]:
    """The mean "deviance", "pD" or "popt" of each observed node."""
    pointwise, states = _pointwise(session), _states(session.traces("*", purpose))
    if what == "deviance":
        values = _mean_deviances(pointwise, states)
    else:
        found = _penalties(session, pointwise, states)
        values = found.pd.mean(axis=0) if what == "pD" else found.popt
    cases = pointwise.cases
    for plate in (plate for plate in cases.plates if plate.observed):
        indices = plate.variable.indices(plate.cells.ravel())
        indices = indices.reshape(plate.count, plate.unknown.size, indices.shape[1])
        ends = zip(indices.min(axis=1).tolist(), indices.max(axis=1).tolist(), strict=True)
        for value, (low, high) in zip(values[cases.positions[plate.heads]], ends, strict=True):
            parts = [f"{a}" if a == b else f"{a}:{b}" for a, b in zip(low, high, strict=True)]
            whole = plate.unknown.size == plate.variable.size
            yield plate.variable.name + ("" if whole else f"[{','.join(parts)}]"), float(value)


def pd_trace(session: Session, purpose: str) -> tuple[range, np.ndarray]:
    traces = session.traces("*", purpose)
    return traces[0].iterations, _penalties(session, _pointwise(session), _states(traces)).pd.sum(1)


def check_chains(session: Session, what: str) -> None:
    if len(session.start().chains) < 2:
        hint = "compile with nchains(2) or more"
        raise BugsError(f"{what} compares chains, so it needs at least two", hint=hint)


def _penalties(session: Session, pointwise: Pointwise, states: States) -> Penalties:
    limits.check_storage(4 * states.values[:, :, 0].size * len(pointwise.cases.heads))
    with np.errstate(all="ignore"):
        return penalties(pointwise.cases, states, pointwise.at(states), session.seed)
