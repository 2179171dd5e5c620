"""`pybugs graph`."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from bugs_cli.characters import printable
from bugs_cli.commands.options import job_from, model_options
from bugs_cli.errors import BugsError, Notice
from bugs_cli.report.notices import tell
from bugs_cli.report.streams import write

if TYPE_CHECKING:
    from bugs_cli.inputs import Inputs


@click.command(
    epilog="\b\nExamples:\n  pybugs graph astro10.bug | dot -Tsvg > astro10.svg\n"
    "  pybugs graph astro10.bug --independent dy beta --given t"
)
@model_options
@click.option(
    "--format",
    "style",
    type=click.Choice(["dot", "mermaid"]),
    default="dot",
    show_default=True,
    help="The language of the drawing.",
)
@click.option(
    "--independent", nargs=2, metavar="X Y", help="Do not draw: tell if X and Y are independent."
)
@click.option(
    "--given",
    multiple=True,
    metavar="NODES",
    help="Nodes to condition on, as in y,w[1]. Repeatable.",
)
@click.option("--given-data", is_flag=True, help="Condition on every observed node too.")
def graph(
    style: str,
    independent: tuple[str, str] | None,
    given: tuple[str, ...],
    given_data: bool,
    **options: Any,
) -> None:
    """Draw MODEL with its plates, or tell by d-separation whether nodes are independent."""
    if (given or given_data) and not independent:
        raise click.UsageError("--given and --given-data go with --independent X Y")
    from bugs_cli.inputs import load

    job = job_from(options)
    files = (job.model, job.data, job.inits)
    inputs = load(*files, job.overrides, job.dialect, job.columns, job.order)
    for notice in inputs.notices:
        tell(notice)
    if independent:
        _answer(inputs, *independent, given, given_data)
        return
    from bugs_cli.graph.build import build_graph
    from bugs_cli.structure.diagram import Diagram

    compiled = None
    with suppress(BugsError):  # a model is drawn even without its data
        compiled = build_graph(inputs.model, inputs.data, inputs.rival)
    diagram = Diagram(inputs.model, inputs.data, compiled)
    write(diagram.dot() if style == "dot" else diagram.mermaid())


def _answer(inputs: Inputs, x: str, y: str, given: tuple[str, ...], given_data: bool) -> None:
    from bugs_cli.api.selecting import node_list
    from bugs_cli.graph.build import build_graph
    from bugs_cli.jit.grouping import join
    from bugs_cli.language.parser import parse_reference
    from bugs_cli.structure.d_separation import Network

    network = Network(build_graph(inputs.model, inputs.data, inputs.rival))
    first, second, known = (
        network.cells(map(parse_reference, node_list(texts))) for texts in ([x], [y], given)
    )
    conditions = node_list(given) + (["the data"] if given_data else network.kept)
    if network.kept and not given_data:
        kept = ", ".join(network.kept)
        tell(Notice(f"the shape of the model depends on {kept}, taken as given", severity="note"))
    trail = network.trail(first, second, join([known, network.observed()]) if given_data else known)
    condition = f" given {', '.join(conditions)}" if conditions else ""
    if trail is None:
        write(printable(f"yes: {x} and {y} are independent{condition}"))
    else:
        write(printable(f"no: {x} and {y} are not d-separated{condition}"))
        write(f"active trail: {trail}")
