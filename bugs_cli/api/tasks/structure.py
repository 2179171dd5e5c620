"""A model's diagram, and the independence of its nodes. Neither needs a sampler."""

from contextlib import suppress

from bugs_cli.api.notices import Tell
from bugs_cli.api.selecting import node_list
from bugs_cli.errors import BugsError, Notice
from bugs_cli.graph.build import build_graph
from bugs_cli.inputs import Inputs
from bugs_cli.jit.grouping import join
from bugs_cli.language.parser import parse_reference
from bugs_cli.structure.d_separation import Network
from bugs_cli.structure.diagram import Diagram


def diagram_of(inputs: Inputs) -> Diagram:
    graph = None
    with suppress(BugsError):  # a model is drawn even without its data
        graph = build_graph(inputs.model, inputs.library, inputs.data, inputs.rival)
    return Diagram(inputs.model, inputs.data, graph)


def active_trail(
    inputs: Inputs, x: str, y: str, given: tuple[str, ...], given_data: bool, tell: Tell
) -> tuple[str | None, list[str]]:
    """A trail between x and y, or None if they are d-separated; and all that was taken as given."""
    network = Network(build_graph(inputs.model, inputs.library, inputs.data, inputs.rival))
    first, second, known = (
        network.cells(map(parse_reference, node_list(texts))) for texts in ([x], [y], given)
    )
    conditions = node_list(given) + (["the data"] if given_data else network.kept)
    if network.kept and not given_data:
        kept = ", ".join(network.kept)
        tell(Notice(f"the shape of the model depends on {kept}, taken as given", severity="note"))
    trail = network.trail(first, second, join([known, network.observed()]) if given_data else known)
    return trail, conditions
