"""A comparison of models as tables, as CSV or as JSON."""

import math

from bugs_cli.api.tasks.compare import FIGURES, Comparison
from bugs_cli.report.figures import UNDEFINED
from bugs_cli.report.results import summary_table, write_figures, write_json
from bugs_cli.report.streams import plural, write
from bugs_cli.report.tables import Table, show

_CRITERIA = {
    "Dbar": "mean_deviance",
    "pD": "pd",
    "DIC": "dic",
    "pWAIC": "p_waic",
    "WAIC": "waic",
    "pLOO": "p_loo",
    "LOO": "loo",
    "se": "loo_se",
    "LOO - best": "loo_difference",
    "its se": "loo_difference_se",
}


def show_comparison(comparison: Comparison, with_evidence: bool, style: str) -> None:
    """A CSV holds one table, which is the average if there is one."""
    models, average = comparison.models, comparison.average
    if style == "json":
        write_json(comparison._asdict())
    elif style == "csv" and average:
        write_figures(["node"], (([name], row) for name, row in average.items()))
    elif style == "csv":
        write_figures(["model"], (([name], row) for name, row in models.items()), FIGURES)
    else:
        tables = [_evidence(comparison)] * with_evidence + [_criteria(comparison)]
        tables += [summary_table(average, "Averaged over the models")] * bool(average)
        for number, table in enumerate(tables):
            if number:
                write("")
            show(table)


def _evidence(comparison: Comparison) -> Table:
    rows = [
        [
            name,
            *(_figure(row[key], "z.2f") for key in ("log_evidence", "se")),
            _from_log(row["log_bayes_factor"]),
            *(_figure(row[key], ".3g") for key in ("prior_weight", "weight")),
        ]
        for name, row in comparison.models.items()
    ]
    headings = ["model", "log evidence", "se", "Bayes factor", "prior weight", "posterior weight"]
    return Table(headings, rows, f"Evidence, with seed {comparison.seed}")


def _criteria(comparison: Comparison) -> Table:
    rows = [
        [
            name,
            *(_figure(row[k], "z.1f") for k in _CRITERIA.values()),
            _figure(row["pareto_k"], "z.2f"),
        ]
        for name, row in comparison.models.items()
    ]
    title = f"Prediction of {plural(comparison.cases, 'case')}: lower is better"
    return Table(["model", *_CRITERIA, "max k"], rows, title)


def _figure(value: float, form: str) -> str:
    return UNDEFINED if math.isnan(value) else format(value, form)


def _from_log(log: float) -> str:
    """A factor may lie beyond the range of floats."""
    if not math.isfinite(log) or log > -700:
        return _figure(math.exp(log), ".3g")
    power, rest = divmod(log / math.log(10), 1)
    return f"{min(10**rest, 9.99):.3g}e{power:.0f}"
