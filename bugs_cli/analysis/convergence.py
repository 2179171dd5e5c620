"""Warnings about draws that should not be trusted yet."""

import math

from bugs_cli.analysis.summary import Summary
from bugs_cli.errors import Notice

# Among a few dozen well-mixed nodes, one passes the stricter 1.01 by chance in most short runs.
RHAT_LIMIT = 1.05
ESS_PER_CHAIN = 100
ESS_ENOUGH = 400
RHAT_GOOD = 1.01  # a run that may go on can afford it


def convergence_warnings(summary: Summary, chains: int, divergences: int = 0) -> list[Notice]:
    notices = []
    rhats = {name: row["rhat"] for name, row in summary.items() if row["rhat"] > RHAT_LIMIT}
    if rhats:
        worst = sorted(rhats, key=lambda name: -rhats[name])
        listed = _some([f"{name} ({rhats[name]:.2f})" for name in worst])
        notices.append(
            Notice(
                f"the draws have not converged: R-hat is above {RHAT_LIMIT} for {listed}",
                hint="try a longer burn-in and more iterations; if that does not help, give "
                "initial values, and look for separate modes or parameters that the data cannot "
                "tell apart",
            )
        )

    wanted = min(ESS_PER_CHAIN * chains, ESS_ENOUGH)
    sizes = {name: min(row["ess_bulk"], row["ess_tail"]) for name, row in summary.items()}
    few = sorted((name for name in sizes if sizes[name] < wanted), key=sizes.__getitem__)
    if few:
        listed = _some([f"{name} ({math.floor(sizes[name])})" for name in few])
        factor = math.ceil(2 * wanted / sizes[few[0]])
        notices.append(
            Notice(
                f"the effective sample size, in the bulk or tails, is below {wanted} for {listed}",
                hint=f"try about {factor} times as many iterations; centring covariates often "
                "helps too",
            )
        )

    if divergences:
        notices.append(
            Notice(
                f"{divergences} of the iterations after the burn-in diverged, so a narrow part of "
                "the posterior may have been missed",
                hint="try a longer burn-in or less vague priors on scales, and compare the result "
                "with that of --sampler gibbs",
            )
        )
    return notices


def shortfall(summary: Summary, ess: int) -> tuple[float, str] | None:
    """Roughly how many times the draws would give every node this ESS and a good R-hat, and why.

    A node that never changes has neither figure, and is passed over.
    """
    lacks = []
    for name, row in summary.items():
        if (size := min(row["ess_bulk"], row["ess_tail"])) < ess:
            lacks.append((ess / size, f"{name} has an ESS of {math.floor(size)}, short of {ess}"))
        if (rhat := row["rhat"]) > RHAT_GOOD:
            reason = f"{name} has an R-hat of {rhat:.3f}, above {RHAT_GOOD}"
            lacks.append(((rhat - 1) / (RHAT_GOOD - 1), reason))
    return max(lacks, default=None)


def _some(items: list[str], shown: int = 3) -> str:
    more = f" and {len(items) - shown} more" if len(items) > shown else ""
    return ", ".join(items[:shown]) + more
