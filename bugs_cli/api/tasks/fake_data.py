"""Whole simulated data sets, with the values of the unknowns that each was drawn from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bugs_cli.api.stored.draw_sources import Tell, nodes_at
from bugs_cli.api.tasks.simulate import Simulator, select_drawn, undefined_draws
from bugs_cli.errors import BugsError, Notice
from bugs_cli.graph.graph import Graph
from bugs_cli.graph.meanings.assign import Meaning
from bugs_cli.graph.variables import LOGICAL, UNKNOWN
from bugs_cli.inputs.constants import settle
from bugs_cli.jit.grouping import join
from bugs_cli.language.names import names_of, variables
from bugs_cli.language.syntax import Stochastic

Arrays = dict[str, np.ndarray]


class FakeData(NamedTuple):
    data: Arrays
    truth: Arrays  # in the form of initial values


def fake_data(
    simulator: Simulator, observe: Sequence[str], count: int, tell: Tell
) -> Iterator[FakeData]:
    """`observe` names nodes to be data, besides those that are already."""
    graph, unfixed = simulator.graph, simulator.unfixed
    observed = _observed(simulator, observe)
    inputs = _inputs(simulator, tell)
    unknown = {name: chosen.cells for name, chosen in unfixed.unobserved().items()}
    # Fixing a node moves the cells, so elements go by their places in their variables.
    places = {
        name: np.union1d(unknown.get(name, join([])) - unfixed.variables[name].offset, own)
        for name in unfixed.builder.definers
        if len(own := observed.get(name, join([]))) or name in unknown
        if name in simulator.source.graph.variables
    }
    cells = join(graph.variables[name].offset + own for name, own in places.items())
    traces = simulator.draw(nodes_at(graph, cells), count, for_files=True)
    if fault := undefined_draws(traces):
        raise BugsError(fault.message, notes=fault.notes, hint=fault.hint)
    for number in range(count):
        fake = FakeData(dict(inputs), {})
        for nodes, values, _ in traces:
            name, variable = nodes.variable, graph.variables[nodes.variable]
            hidden = np.full(variable.size, np.nan)
            hidden[nodes.cells - variable.offset] = values[0, number]
            if name in observed:
                seen = inputs.get(name, np.full(variable.size, np.nan)).flatten()
                seen[observed[name]], hidden[observed[name]] = hidden[observed[name]], np.nan
                fake.data[name] = seen.reshape(variable.shape)
            if not np.isnan(hidden).all():
                fake.truth[name] = hidden.reshape(variable.shape)
        yield fake


def _observed(simulator: Simulator, observe: Sequence[str]) -> Arrays:
    """For each variable, the places of the elements that are simulated data."""
    graph, source = simulator.unfixed, simulator.source.graph
    marked = graph.arena.mask()
    for name in simulator.scenario.responses:
        if source.meanings.usage.records_of(source.variables[name]) & {
            *simulator.scenario.responses
        }:
            continue
        _require_known_bounds(source, name)
        if (
            name not in simulator.source.model.inputs.data
            and name in names_of(source.model).logical
        ):
            raise BugsError(
                f"the model computes {name} from its data, so a data file cannot give it values",
                source.variables[name].pieces[0].placed.statement.span,
                hint=f"without --output, draws of {name} are summarised; --coda writes them out",
            )
        variable = graph.variables[name]
        marked[variable.cells.ravel()[variable.roles != 0]] = True
        if not simulator.predicting:
            marked[_missing(source, name) + variable.offset] = False
    for nodes in select_drawn(graph, observe):
        variable = graph.variables[nodes.variable]
        drawn = variable.roles[nodes.cells - variable.offset] == UNKNOWN
        if not drawn.any():
            raise BugsError(
                f"--observe takes nodes that are drawn, and {nodes.names[0]} is not one"
            )
        marked[nodes.cells[drawn]] = True
    if not marked.any():
        marked[_childless(graph)] = True
    found = {name: np.flatnonzero(marked[v.cells.ravel()]) for name, v in graph.variables.items()}
    return {name: places for name, places in found.items() if len(places)}


def _missing(graph: Graph, name: str) -> np.ndarray:
    """The places of NAs in the data, other than censored values. They stay missing."""
    variable = graph.variables[name]
    censored = graph.meanings.within(variable, Meaning.CENSORED)
    return np.flatnonzero((variable.roles == UNKNOWN) & ~censored)


def _require_known_bounds(graph: Graph, name: str) -> None:
    """Values in full would say nothing of the cut points, and the old categories would stay."""
    for plate in graph.meanings.plates(Meaning.CENSORED):
        bounds = plate.statement.bounds
        if (
            plate.variable.name == name
            and bounds
            and graph.meanings.usage.is_random(plate.lower, plate.upper)
        ):
            raise BugsError(
                f"data like those of {name} cannot be written, because they are in its bounds",
                bounds.span,
                hint="write the categories with dinterval or dcat; without --output, draws of "
                f"{name} are summarised",
            )


def _childless(graph: Graph) -> np.ndarray:
    """The variables that no other stochastic one depends on, or what a dinterval says of them."""
    found, latent = [], set()
    for statement, loops in graph.builder.statements:
        if isinstance(statement, Stochastic) and graph.builder.is_observable(statement):
            variable, call = graph.variables[statement.target.name], statement.distribution
            if (unseen := variable.roles == LOGICAL).any():
                found.append(variable.cells.ravel()[unseen])
                latent |= graph.meanings.usage.spellings.behind(variables(call.arguments[1:]))
                # Limits for each case censor values that are otherwise seen.
                own = variables(call.arguments[1:]) & {loop.counter for loop in loops}
                if not own or call.name != "dinterval":
                    latent |= graph.meanings.usage.spellings.behind(variables(call.arguments[:1]))
    for name, chosen in graph.unobserved().items():
        others = join(plate.heads for plate in graph.plates if plate.variable.name != name)
        if name not in latent and not graph.ancestors(others)[chosen.cells].any():
            found.append(chosen.cells)
    return join(found)


def _inputs(simulator: Simulator, tell: Tell) -> Arrays:
    """The data that are not drawn, without what the model's text gives."""
    model, given = simulator.source.graph.model, simulator.source.model.inputs.data
    current, names = simulator.unfixed.builder.data, names_of(model)
    constants = {constant.name for constant in model.constants}
    inputs = {
        name: current[name]
        for name in given
        if name in current and name in names.used and name not in constants
        if not (given[name].origin == "--set" and name in names.stochastic and name in names.read)
    }
    written = settle(model, inputs, {}, partial=True)
    changed = [
        f"--set {name}={current[name].array.item():.12g}"
        for name in sorted(constants)
        if name not in written or written[name].array != current[name].array
    ]
    if changed:
        message = f"a data file cannot change a const: fit these data with {' '.join(changed)}"
        tell(Notice(message, severity="note"))
    return {name: value.array for name, value in inputs.items()}
