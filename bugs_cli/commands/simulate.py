"""`pybugs simulate`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bugs_cli.commands.options import (
    coda_option,
    draws_count_option,
    format_option,
    job_from,
    model_options,
    new_inputs_option,
    seed_option,
    strict_option,
)
from bugs_cli.commands.outputs import check_outputs
from bugs_cli.report.notices import tell
from bugs_cli.report.progress import progress_bar

if TYPE_CHECKING:
    from bugs_cli.api.tasks.simulate import Simulator

MOST_DATA_SETS = 10_000
_FILE = click.Path(readable=False)
_EXAMPLES = """\b
Examples:
  pybugs simulate astro10.bug --fix alphaw=1 --fix alphab=1 --monitor 'y[1:3]'
  pybugs simulate astro10.bug --fix astro1.in --fix dy=3 --output fake.dat
  pybugs simulate astro.run
  pybugs simulate astro.run --new x.csv --set Na=0"""


@click.command(epilog=_EXAMPLES)
@model_options
@click.option(
    "--fix",
    multiple=True,
    metavar="NODE=VALUE|FILE",
    help="Hold stochastic nodes at these values. Repeatable.",
)
@new_inputs_option
@click.option(
    "--redraw",
    multiple=True,
    metavar="NAMES",
    help="Variables to draw from their parents, and not take from a saved run.",
)
@click.option("--monitor", multiple=True, metavar="NODES", help="Nodes to summarise. Repeatable.")
@draws_count_option
@seed_option
@format_option("csv", "json")
@coda_option
@click.option("--output", type=_FILE, metavar="FILE", help="Write a simulated data file.")
@click.option("--observe", multiple=True, metavar="NODES", help="More nodes for it to hold.")
@click.option("--truth", type=_FILE, metavar="FILE", help="Write the unknowns that it came from.")
@strict_option
def simulate(
    fix: tuple[str, ...],
    new: tuple[str, ...],
    redraw: tuple[str, ...],
    draws: int | None,
    style: str,
    coda: str | None,
    output: str | None,
    observe: tuple[str, ...],
    truth: str | None,
    **options: Any,
) -> None:
    """Draw from the prior of MODEL or, if it is a saved run, draw replicates or predictions."""
    from bugs_cli.api.tasks.simulate import Changes, Simulator
    from bugs_cli.files.archive import is_archive

    job = job_from(options)
    if is_archive(job.model) and (job.data or job.inits or job.dialect):
        raise click.UsageError("a saved run has its own data and inits; --new takes new inputs")
    if redraw and not is_archive(job.model):
        raise click.UsageError("--redraw is for a saved run: from a prior everything is drawn")
    if output is None and (observe or truth):
        raise click.UsageError("--observe and --truth go with --output")
    if output is not None and (job.schedule.monitor or coda or style != "table"):
        raise click.UsageError("--output writes data, and takes no --monitor, --coda or --format")
    if output is not None and (draws or 1) > MOST_DATA_SETS:
        raise click.UsageError(f"--output writes at most {MOST_DATA_SETS:,} data sets")

    def watch(length: int, start: int) -> Any:
        return progress_bar(lambda _: "sampling", length, start)

    simulator = Simulator(job, Changes(new, fix, redraw), tell, watch)
    if output is None:
        _summarise(simulator, job.schedule.monitor, draws, style, coda)
    else:
        _write_data(simulator, observe, draws or 1, output, truth)


def _summarise(
    simulator: Simulator, monitor: tuple[str, ...], draws: int | None, style: str, coda: str | None
) -> None:
    from bugs_cli.analysis.summary import summarise
    from bugs_cli.api.tasks.simulate import undefined_draws
    from bugs_cli.files.draws.coda import write_coda
    from bugs_cli.inference.predict.predictive_checks import check_nodes, check_statistics
    from bugs_cli.report.simulations import show_simulation

    source = simulator.source
    check_outputs(source.size[0] if source.saved and not draws else 1, coda=coda)
    traces = simulator.draw(simulator.choose(monitor), draws)
    if source.saved and not simulator.predicting:
        check = check_nodes if monitor else check_statistics
        kind, summary = "replicates", check(source.graph, traces)
    else:
        kind, summary = "predictions" if source.saved else "prior", summarise(traces)
    count = traces[0].values[:, :, 0].size
    show_simulation(source.name, kind, summary, count, simulator.seed, style)
    if warning := undefined_draws(traces):
        tell(warning)
    if coda is not None:
        write_coda(traces, coda)


def _write_data(
    simulator: Simulator,
    observe: tuple[str, ...],
    count: int,
    output: str,
    truth: str | None,
) -> None:
    from bugs_cli.api.tasks.fake_data import fake_data
    from bugs_cli.files.atomic import atomic_write
    from bugs_cli.files.data.writing import format_dump, format_list

    outputs, truths = _numbered(output, count), _numbered(truth, count) if truth else []
    check_outputs(output=outputs, truth=truths)
    notation = format_dump if simulator.source.graph.model.dialect == "jags" else format_list
    for n, fake in enumerate(fake_data(simulator, observe, count, tell)):
        for path, arrays in zip([outputs[n], *truths[n : n + 1]], fake, strict=False):
            with atomic_write(path) as file:
                file.write(notation(arrays))


def _numbered(name: str, count: int) -> list[str]:
    if count == 1:
        return [name]
    return [str(Path(name).with_stem(f"{Path(name).stem}{n + 1}")) for n in range(count)]
