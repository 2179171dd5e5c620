"""Warnings about draws that should not be trusted yet."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from bugs_cli.analysis.summary import Summary
from bugs_cli.errors import Notice
from bugs_cli.wording import listed

# Among a few dozen well-mixed nodes, one passes the stricter 1.01 by chance in most short runs.
RHAT_LIMIT = 1.05
ESS_PER_CHAIN = 100
ESS_ENOUGH = 400
RHAT_GOOD = 1.01  # the stricter limit, for a run that can extend itself
_RHAT_APART = 1.5  # the chains, or the halves of one, then hardly overlap
_MODES = "look for separate modes, or for parameters that the data cannot tell apart"


class Mixing(NamedTuple):
    ess: float  # the lesser of those in the bulk and in the tails
    rhat: float


class Findings(NamedTuple):
    """What the model and its chains reveal, beyond the figures of the monitored nodes."""

    faults: tuple[Notice, ...] = ()  # faults that a longer run would not mend
    unmonitored: Mapping[str, float] = {}  # R-hats of unconverged nodes that bear on monitored ones
    relabelled: Mapping[str, Mixing] = {}  # the mixing once the labels are matched
    uncentred: Mapping[str, list[str]] = {}  # each coefficient's uncentred covariates
    ordered: tuple[str, ...] = ()  # variables that hold the sorted values of relabelled ones
    stopped: tuple[Notice, ...] = ()  # why the run went no further
    flat: tuple[str, ...] = ()  # variables with an improper flat prior
    uncrossed: tuple[Notice, ...] = ()  # that tempering has made too few round trips or passages


NO_FINDINGS = Findings()


def mixing_of(summary: Summary, findings: Findings = NO_FINDINGS) -> dict[str, Mixing]:
    """A node that never changes has NaN for both figures, and so fails no comparison."""
    return {
        name: findings.relabelled.get(name)
        or Mixing(min(row["ess_bulk"], row["ess_tail"]), row["rhat"])
        for name, row in summary.items()
    }


def least_ess(chains: int) -> int:
    return min(ESS_PER_CHAIN * chains, ESS_ENOUGH)


def convergence_warnings(
    summary: Summary, chains: int, divergences: int = 0, findings: Findings = NO_FINDINGS
) -> list[Notice]:
    """A fault of the chains stands alone, since it is the cause of whatever else is amiss."""
    if findings.faults:
        return list(findings.faults)
    mixing = mixing_of(summary, findings)
    stuck = [name for name, node in mixing.items() if node.rhat == math.inf]
    notices = list(findings.uncrossed)
    if stuck:
        notices.append(
            Notice(
                f"the draws have not converged: each chain is stuck at a value of its own for "
                f"{listed(stuck)}",
                hint="the samplers cannot pass between these values; sum a discrete node out, or "
                "fit the model with each value fixed and compare the evidence",
            )
        )
    rhats = {name: node.rhat for name, node in mixing.items() if RHAT_LIMIT < node.rhat < math.inf}
    if rhats:
        notices.append(_unconverged(rhats, findings))
    elif findings.unmonitored and not stuck:
        message = (
            f"the monitored nodes depend on {listed(findings.unmonitored)}, whose draws have "
            "not converged"
        )
        notices.append(Notice(message, hint=f"monitor those too, run for longer, and {_MODES}"))

    # Until the chains agree, an ESS says nothing of how long they should run.
    wanted = least_ess(chains)
    sizes = {name: node.ess for name, node in mixing.items() if node.ess < wanted}
    if sizes and not stuck and not rhats:
        few = sorted(sizes, key=sizes.__getitem__)
        names = listed(f"{name} ({math.floor(sizes[name])})" for name in few)
        factor = math.ceil(2 * wanted / sizes[few[0]])
        notices.append(
            Notice(
                f"the effective sample size, in the bulk or tails, is below {wanted} for {names}",
                hint=f"try about {factor} times as many iterations{_centring(few, findings)}",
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
    is_short = stuck or rhats or sizes or findings.uncrossed
    notices += [why for why in findings.stopped if is_short or why.severity != "note"]
    return notices + relabelling_notes(summary, findings)


def _unconverged(rhats: dict[str, float], findings: Findings) -> Notice:
    worst = sorted(rhats, key=lambda name: -rhats[name])
    shown = [f"{n} ({rhats[n]:.2f})" if rhats[n] < 100 else f"{n} (over 100)" for n in worst]
    centring = _centring(worst, findings)
    hint = f"try a longer burn-in and more iterations{centring}"
    if rhats[worst[0]] > _RHAT_APART and not centring:
        hint = f"give initial values or a longer burn-in, and {_MODES}"
    if flat := [name for name in _variables(worst) if name in findings.flat]:
        hint += f"; under dflat there may be no posterior, so try a proper prior for {listed(flat)}"
    message = f"the draws have not converged: R-hat is above {RHAT_LIMIT} for {listed(shown)}"
    return Notice(message, hint=hint)


def _centring(slow: list[str], findings: Findings) -> str:
    found = (findings.uncentred.get(variable, ()) for variable in _variables(slow))
    covariates = list(dict.fromkeys(name for names in found for name in names))
    return f", or centre {listed(covariates)} by subtracting the mean" if covariates else ""


def relabelling_notes(summary: Summary, findings: Findings) -> list[Notice]:
    if not (names := [name for name in summary if name in findings.relabelled]):
        return []
    message = (
        f"the draws of {listed(_variables(names))} switch between labellings that fit equally "
        "well, so their figures mix the labels; convergence is judged with the labels matched"
    )
    example = listed(findings.ordered) or "the sorted values"
    hint = f"monitor what does not depend on the labels, such as {example}"
    return [Notice(message, hint=hint, severity="note")]


def shortfall(mixing: Mapping[str, Mixing], ess: int, rhat: float) -> tuple[float, str] | None:
    """Roughly how many times as many draws every node needs for this ESS and R-hat, and why."""
    lacks = []
    for name, node in mixing.items():
        if node.ess < ess:
            reason = f"{name} has an ESS of {math.floor(node.ess)}, short of {ess}"
            lacks.append((ess / node.ess, reason))
        if node.rhat > rhat:
            reason = f"{name} has an R-hat of {node.rhat:.3f}, above {rhat}"
            lacks.append(((node.rhat - 1) / (rhat - 1), reason))
    return max(lacks, default=None)


def _variables(nodes: list[str]) -> list[str]:
    return list(dict.fromkeys(name.partition("[")[0] for name in nodes))
