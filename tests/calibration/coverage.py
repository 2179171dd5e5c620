"""The pairs of samplers and reductions that the models have exercised."""

from contextlib import ExitStack
from itertools import combinations
from unittest import mock

from bugs_cli.sampling.samplers.nuts import reflection
from bugs_cli.sampling.samplers.nuts import sampler as nuts
from calibration.fitting import compiled

# Shortcuts that `pybugs check` does not name, by the function that is called to take them.
UNNAMED = {
    "rescaled effects": (nuts, "noncentring_of"),
    "reflection": (reflection, "mirrors_of"),
    "whitened process": (nuts, "dense_transform"),
    "whitened effects": (nuts, "whitened_transforms"),
}
# What the default planner can choose. Anything else that a model gets is counted too.
KNOWN = {
    *UNNAMED,
    *("forward draw", "integrated out", "summed out", "nested sweeps", "repeats"),
    "collapsed",
    "rounded NUTS",
    "curve move",
    "block draw",
    *("enumeration", "discrete slice", "slice", "slice within a total", "normal block", "NUTS"),
    *(f"conjugate {family}" for family in ("normal", "gamma", "beta", "Dirichlet", "Wishart")),
    *(
        "interwoven slice",
        "marginal slice",
        "ridge move",
        "joint flip",
        "joint redraw",
        "fixed by a total",
    ),
}


def planned(text, data):
    """The model, and the samplers and reductions in its plan."""
    with ExitStack() as stack:
        spies = {
            name: stack.enter_context(mock.patch.object(*place, wraps=getattr(*place)))
            for name, place in UNNAMED.items()
        }
        model = compiled(text, data)
    features = {name for name, spy in spies.items() if spy.called}
    features |= {row.sampler for row in model.engine.assignments()}
    return model, frozenset(
        features | {sweep.method for sweep in model.engine.plan.part_sweeps} - {"sweep"}
    )


def _pairs(features):
    return set(combinations(sorted(features), 2))


def exercised(outcomes):
    """Only plans with a fit that was ranked count."""
    return set().union(*(_pairs(plan) for outcome in outcomes for plan in outcome.plans))


def missing(outcomes):
    seen = exercised(outcomes)
    return sorted(_pairs(KNOWN.union(*seen)) - seen)


def table(outcomes):
    """How many models had each pair."""
    plans = [frozenset().union(*outcome.plans) for outcome in outcomes]
    names = sorted(KNOWN.union(*plans), key=str.lower)
    lines = [" " * 25 + "".join(f"{k + 1:5}" for k in range(len(names)))]
    for row, first in enumerate(names):
        counts = (sum({first, second} <= plan for plan in plans) for second in names[: row + 1])
        lines.append(f"{row + 1:2} {first:22}" + "".join(f"{n or '.':>5}" for n in counts))
    return "\n".join(lines)
