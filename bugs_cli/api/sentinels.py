"""A few sampled nodes that are recorded unasked, since a failure can hide behind the monitors."""

import numpy as np

from bugs_cli.api.monitors import TRACE, Monitor
from bugs_cli.api.selecting import nodes_of
from bugs_cli.graph.variables import Selection
from bugs_cli.sampling.engine import Engine

SENTINEL = "sentinel"  # the purpose of their monitors
_MOST_NODES, _WHOLE, _SAMPLE = 32, 8, 3  # a variable of up to _WHOLE nodes is taken whole
_MOST_DRAWS = 200_000  # over all chains; a longer run is not made to store more than was asked


def with_sentinels(monitors: list[Monitor], engine: Engine, chains: int, end: int) -> list[Monitor]:
    """The monitors for an update up to iteration `end`. Sentinels follow the first trace."""
    own = [monitor for monitor in monitors if monitor.purpose != SENTINEL]
    leader = next((monitor for monitor in own if monitor.purpose == TRACE), None)
    if leader is None:
        return own
    draws = len(range(leader.first, end + 1, leader.thin))
    if draws * chains > _MOST_DRAWS:
        return own
    if leader.kept:
        return monitors
    graph = engine.graph
    wanted = graph.arena.mask(engine.plan.sweep.cells)
    for monitor in own:
        wanted[monitor.nodes.cells] &= monitor.purpose != TRACE
    room = _MOST_NODES
    for name, unknown in sorted(graph.unobserved().items(), key=lambda item: len(item[1].cells)):
        cells = unknown.cells[wanted[unknown.cells]]
        if len(cells) > _WHOLE:
            cells = cells[np.linspace(0, len(cells) - 1, _SAMPLE).astype(int)]
        if 0 < len(cells) <= room:
            nodes = nodes_of(graph, Selection(graph.variables[name], cells))
            own.append(Monitor(nodes, chains, leader.first, leader.thin, SENTINEL))
            room -= len(cells)
    return own
