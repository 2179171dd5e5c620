"""`pybugs check`."""

from typing import Any

import click

from bugs_cli.characters import printable
from bugs_cli.commands.options import format_option, job_from, model_options
from bugs_cli.report.ledger import tell, write_json
from bugs_cli.report.plans import node_counts, rival_names, sampler_table
from bugs_cli.report.streams import write
from bugs_cli.report.tables import show


@click.command(epilog="\b\nExample:\n  pybugs check astro10.bug --sampler gibbs")
@model_options
@click.option("--why", is_flag=True, help="Give the reason for each sampler.")
@format_option("json")
def check(why: bool, style: str, **options: Any) -> None:
    """Compile MODEL without sampling.

    Shows the number of nodes, the sampler chosen for each variable, and any unused data.
    """
    job = job_from(options)
    model = job.compile(tell)
    model.check_observed()
    dialect, unused = model.inputs.model.dialect, list(model.graph.unused_data)
    rivals = rival_names(model)
    if style == "json":
        samplers = [row._asdict() for row in model.engine.assignments()]
        counts = {kind: int(count) for kind, count in model.graph.counts().items()}
        write_json(
            {
                "dialect": dialect,
                "counts": counts,
                "samplers": samplers,
                "candidates": rivals,
                "unused_data": unused,
            }
        )
        return
    show(sampler_table(model, f"{job.model} ({dialect}): {node_counts(model)}", why))
    if rivals:
        write(f"\nif these prove slow, the burn-in tries samplers {', and samplers '.join(rivals)}")
    if unused:
        write(f"\nunused data: {printable(', '.join(unused))}")
