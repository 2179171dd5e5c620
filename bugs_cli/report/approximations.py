"""An approximation as the table of a run, followed by what only it has."""

import math

from bugs_cli.analysis.summary import FIGURES
from bugs_cli.api.tasks.approx import Approximated
from bugs_cli.inference.approx.fit import Approximation
from bugs_cli.report.evidence import evidence_cells
from bugs_cli.report.figures import HEADINGS, UNDEFINED, figure_cells
from bugs_cli.report.formats import write_named_rows
from bugs_cli.report.ledger import write_json
from bugs_cli.report.streams import write
from bugs_cli.report.tables import Table, show

_TITLES = {
    "mode": "the posterior mode (under mean and median), with the spread that its curvature gives",
    "maximum likelihood": "the maximum of the likelihood (under mean and median), with its errors",
    "laplace": "Laplace's approximation",
    "variational": "the normal distribution of least variational free energy",
}


def show_approximation(model: str, result: Approximated, seed: int, style: str) -> None:
    found = result.found
    if style == "json":
        document = {"nodes": result.nodes, "method": result.method, "seed": seed, **found.figures}
        if found.mode is not None:
            document["infinite"] = found.infinite
        if result.method == "laplace":
            document["hyperparameters"] = [row._asdict() for row in found.hyperparameters]
        write_json(document | {"check": found.check._asdict() if found.check else None})
        return
    if style == "csv":
        write_named_rows("node", result.nodes, FIGURES)
        return
    # A digit more than a run's table keeps, since there is no Monte Carlo error to round to.
    rows = [
        [name, *figure_cells(row | {"mcse": row["sd"] / 100})[:5], *[UNDEFINED] * 3]
        for name, row in result.nodes.items()
    ]
    show(Table(["node", *HEADINGS], rows, f"{model}: {_TITLES[result.method]}"))
    if found.hyperparameters:
        rows = [
            [h.node, f"{h.value:.4g}", h.governs, str(h.nodes), f"{h.well_determined:z.2f}"]
            for h in found.hyperparameters
        ]
        headings = ["hyperparameter", "most probable", "governs", "nodes", "well determined"]
        write("")
        show(Table(headings, rows, left=(0, 2)))
    lines = _figures(found)
    width = max((len(label) for label, _ in lines), default=0)
    write("\n".join(["", *(f"{label:{width}}  {text}" for label, text in lines)]))


def _figures(found: Approximation) -> list[tuple[str, str]]:
    figures, check, lines = found.figures, found.check, []
    for key in ("log_likelihood", "log_evidence"):
        if not math.isnan(figures.get(key, math.nan)):
            lines.append((key.replace("_", " "), f"{figures[key]:z.3f}"))
    if not math.isnan(figures.get("bound", math.nan)):
        lines.append(("log evidence, at least", _with_error(figures["bound"], figures["bound_se"])))
    if check:
        k = "" if math.isnan(check.pareto_k) else f", Pareto k {check.pareto_k:z.2f}"
        verdict = "good" if check.good else "poor"
        worth = f"{check.draws} draws are worth {check.effective_draws:.0f}"
        lines.append(("importance check", f"{verdict}: {worth}{k}"))
        if not math.isnan(check.log_evidence):
            lines.append(("log evidence by importance", _with_error(check.log_evidence, check.se)))
    return lines


def _with_error(value: float, se: float) -> str:
    return "{} (SE {})".format(*evidence_cells(value, se))
