"""Simulated draws as the table of a run, and in a check beside what was observed."""

from bugs_cli.analysis.summary import FIGURES
from bugs_cli.api.tasks.simulate import Simulation
from bugs_cli.inference.predict.predictive_checks import CHECK_FIGURES
from bugs_cli.report.figures import HEADINGS, figure_cells, formatted
from bugs_cli.report.formats import write_named_rows
from bugs_cli.report.ledger import write_json
from bugs_cli.report.results import summary_table
from bugs_cli.report.tables import Table, show
from bugs_cli.wording import plural

_TITLES = {
    "prior": "from the prior",
    "replicates": "of replicates",
    "predictions": "of predictions",
}


def show_simulation(name: str, simulation: Simulation, style: str) -> None:
    kind, summary, traces, seed = simulation
    draws = traces[0].values[:, :, 0].size
    checking = kind == "replicates"
    title = f"{name}: seed {seed}, {plural(draws, 'draw')} {_TITLES[kind]}"
    if style == "json":
        write_json({"nodes": summary, "kind": kind, "draws": draws, "seed": seed})
    elif style == "csv":
        write_named_rows("node", summary, FIGURES + CHECK_FIGURES * checking)
    elif checking:
        rows = [
            [
                node,
                formatted(row["observed"], ".4g"),
                *figure_cells(row)[:5],
                formatted(row["p"], ".3f"),
            ]
            for node, row in summary.items()
        ]
        show(Table(["node", "observed", *HEADINGS[:5], "P(above)"], rows, title))
    else:
        show(summary_table(summary, title))
