"""Whole simulated data sets, with the values of the unknowns that each was drawn from."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from bugs_cli.api.selecting import nodes_at
from bugs_cli.api.tasks.simulate import Simulator, select_drawn, undefined_draws
from bugs_cli.errors import BugsError, Notice
from bugs_cli.files.atomic import atomic_write
from bugs_cli.files.data.writing import format_dump, format_list
from bugs_cli.graph.graph import Graph
from bugs_cli.graph.meanings.assign import Meaning
from bugs_cli.graph.statements import is_observable
from bugs_cli.graph.variables import LOGICAL, UNKNOWN
from bugs_cli.inputs.constants import settle
from bugs_cli.jit.grouping import join
from bugs_cli.language.names import names_of, variables
from bugs_cli.language.syntax import Stochastic

Arrays = dict[str, np.ndarray]


def file_names(name: str, count: int) -> list[str]:
    """Several data sets are numbered from 1, before the suffix."""
    if count == 1:
        return [name]
    return [str(Path(name).with_stem(f"{Path(name).stem}{n + 1}")) for n in range(count)]


def write_fake_data(
    simulator: Simulator, observe: Sequence[str], outputs: list[str], truths: list[str]
) -> None:
    """Write a data set to each of `outputs`, and its unknowns to each of `truths`, if any."""
    notation = format_dump if simulator.source.graph.model.dialect == "jags" else format_list
    for n, pair in enumerate(_data_and_truths(simulator, observe, len(outputs))):
        for path, arrays in zip([outputs[n], *truths[n : n + 1]], pair, strict=False):
            with atomic_write(path) as file:
                file.write(notation(arrays))


def _data_and_truths(
    simulator: Simulator, observe: Sequence[str], count: int
) -> Iterator[tuple[Arrays, Arrays]]:
    """`observe` names nodes to be data, besides those that are already."""
    graph, unfixed = simulator.graph, simulator.unfixed
    observed = _observed(simulator, observe)
    inputs = _inputs(simulator)
    unknown = {name: chosen.cells for name, chosen in unfixed.unobserved().items()}
    # Fixing a node renumbers the cells, so elements are identified by position in their variable.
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
        data, truth = dict(inputs), {}
        for nodes, values, _ in traces:
            name, variable = nodes.variable, graph.variables[nodes.variable]
            hidden = np.full(variable.size, np.nan)
            hidden[nodes.cells - variable.offset] = values[0, number]
            if name in observed:
                seen = inputs.get(name, np.full(variable.size, np.nan)).flatten()
                seen[observed[name]], hidden[observed[name]] = hidden[observed[name]], np.nan
                data[name] = seen.reshape(variable.shape)
            if not np.isnan(hidden).all():
                truth[name] = hidden.reshape(variable.shape)
        yield data, truth


def _observed(simulator: Simulator, observe: Sequence[str]) -> Arrays:
    """For each variable, the places of the elements that are simulated data."""
    graph, source = simulator.unfixed, simulator.source.graph
    marked = graph.arena.mask()
    responses, given = simulator.scenario.responses, simulator.source.model.inputs.data
    for name in responses:
        if source.meanings.usage.records_of(source.variables[name]).intersection(responses):
            continue
        _require_known_bounds(source, name)
        if name not in given and name in names_of(source.model).logical:
            raise BugsError(
                f"the model computes {name} from its data, so a data file cannot give it values",
                source.variables[name].pieces[0].statement.span,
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
    """Refuse data that lie in unknown bounds: exact values would not inform the cut points."""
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
        if isinstance(statement, Stochastic) and is_observable(statement):
            variable, call = graph.variables[statement.target.name], statement.distribution
            if (unseen := variable.roles == LOGICAL).any():
                found.append(variable.cells.ravel()[unseen])
                latent |= graph.meanings.usage.spellings.behind(variables(call.arguments[1:]))
                # If each case has its own limits, they censor a variable that is still data.
                own = variables(call.arguments[1:]) & {loop.counter for loop in loops}
                if not own or call.name != "dinterval":
                    latent |= graph.meanings.usage.spellings.behind(variables(call.arguments[:1]))
    for name, chosen in graph.unobserved().items():
        others = join(plate.heads for plate in graph.plates if plate.variable.name != name)
        if name not in latent and not graph.ancestors(others)[chosen.cells].any():
            found.append(chosen.cells)
    return join(found)


def _inputs(simulator: Simulator) -> Arrays:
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
    written = settle(model, simulator.source.graph.library, inputs, {}, partial=True)
    changed = [
        f"--set {name}={current[name].array.item():.12g}"
        for name in sorted(constants)
        if name not in written or written[name].array != current[name].array
    ]
    if changed:
        message = f"a data file cannot change a const: fit these data with {' '.join(changed)}"
        simulator.source.tell(Notice(message, severity="note"))
    return {name: value.array for name, value in inputs.items()}
