"""Simulated draws as the table of a run, and in a check beside what was observed."""

import math

from bugs_cli.analysis.summary import FIGURES, Summary
from bugs_cli.inference.predict.predictive_checks import CHECK_FIGURES
from bugs_cli.report.figures import HEADINGS, UNDEFINED, figure_cells
from bugs_cli.report.results import summary_table, write_figures, write_json
from bugs_cli.report.streams import plural
from bugs_cli.report.tables import Table, show

_TITLES = {
    "prior": "from the prior",
    "replicates": "of replicates",
    "predictions": "of predictions",
}


def show_simulation(
    name: str, kind: str, summary: Summary, draws: int, seed: int, style: str
) -> None:
    checking = kind == "replicates"
    title = f"{name}: seed {seed}, {plural(draws, 'draw')} {_TITLES[kind]}"
    if style == "json":
        write_json({"nodes": summary, "kind": kind, "draws": draws, "seed": seed})
    elif style == "csv":
        columns = FIGURES + CHECK_FIGURES * checking
        write_figures(["node"], (([node], row) for node, row in summary.items()), columns)
    elif checking:
        rows = [
            [
                node,
                _figure(row["observed"], ".4g"),
                *figure_cells(row)[:5],
                _figure(row["p"], ".3f"),
            ]
            for node, row in summary.items()
        ]
        show(Table(["node", "observed", *HEADINGS[:5], "P(above)"], rows, title))
    else:
        show(summary_table(summary, title))


def _figure(value: float, form: str) -> str:
    return UNDEFINED if math.isnan(value) else format(value, form)
