"""What must hold for any model. Each check gives a fault in words, "" if it holds, or None."""

import numpy as np
from sampling.chains import LIMIT, discrepancy

from calibration.composing import Composed, Recipe
from calibration.fitting import columns, compiled, quantities
from calibration.motifs import UNITS
from calibration.watchdog import watched

MOST_COMPARED, MOST_TEMPERED_OPERATIONS = 24, 2e5
# A difference in the short runs must come again in long ones, on fresh seeds.
SHORT, LONG, LEAST_EFFECTIVE = 3000, 60_000, 400


def monitors(run, rng):
    """Monitoring less than this run did changes the draws of no node that has data below it."""
    rows = run.model.engine.assignments()
    unsampled = {row.variable for row in rows if row.sampler in ("forward draw", "integrated out")}
    if not (informed := sorted({row.variable for row in rows} - unsampled)):
        return None
    name = rng.choice(informed)
    alone = columns(run.model.sample(name, iterations=50, seed=run.seed), name)
    same = np.array_equal(alone, columns(run, name)[:50])
    return "" if same else f"the draws of {name} change with what else is monitored"


def _compare(models, names, rng, what):
    names = rng.permutation(names).tolist()
    unknown = quantities(models[0])

    def draws(model, count):
        run = model.sample(*names, iterations=SHORT, seed=int(rng.integers(2**31)))
        has_warned = any("will show only one" in notice.message for notice in run.notices)
        if has_warned and len(model.graph.cuts):
            return None  # nothing crosses between the modes above a cut
        # A long run is slow in a funnel's neck without being hung, so each piece has a limit.
        for _ in range(count // SHORT - 1):
            with watched():
                run.advance(SHORT)
        parts = [columns(run, name)[:, unknown[name]][:, :3] for name in names]
        return np.hstack(parts)[:, :MOST_COMPARED]

    for count in (SHORT, LONG):
        samples = [draws(model, count) for model in models]
        if any(sample is None for sample in samples):
            return None
        score, effective = discrepancy(*samples)
        if score < LIMIT:
            return ""
    fault = f"{what} changes the posterior, by {score:.1f} standard errors"
    return fault if effective > LEAST_EFFECTIVE else None


def _comparable(composed, model):
    return [name for name in quantities(model) if not composed.in_units(name)]


def statement_order(composed, model, data, rng):
    other = compiled(composed.text(rng.permutation(composed.statements).tolist()), data)
    return _compare([model, other], _comparable(composed, model), rng, "the order of statements")


def unconnected_submodel(composed, model, data, rng):
    # The same seed gives the same first part.
    larger = Composed(Recipe(composed.recipe.seed, (*composed.recipe.parts, ())))
    if (drawn := next(larger.data_sets(rng), None)) is None:
        return None
    other = compiled(larger.text(), drawn[0] | data)
    return _compare([model, other], _comparable(composed, model), rng, "an unconnected submodel")


def shift_and_scale(composed, model, data, rng):
    if not composed.is_measured:
        return None
    others = [pair for pair in UNITS.values() if pair != (composed.origin, composed.unit)]
    origin, unit = others[rng.integers(len(others))]
    moved = {
        name: origin + unit * ((value - composed.origin) / composed.unit)
        for name, value in data.items()
        if composed.in_units(name)
    }
    other = compiled(composed.text(), data | moved | {"origin": origin, "unit": unit})
    what = f"an origin of {origin:g} with a unit of {unit:g}"
    return _compare([model, other], _comparable(composed, model), rng, what)


def gibbs(composed, model, data, rng):
    if not all(motif.crossable for motif in composed.uses):
        return None
    other = compiled(composed.text(), data, "gibbs")
    return _compare([model, other], _comparable(composed, model), rng, "--sampler gibbs")


def tempered(composed, model, data, rng):
    """This fails if a sampler takes the likelihood from anything but the terms."""
    if len(model.graph.cuts) or model.engine.costs.sweep > MOST_TEMPERED_OPERATIONS:
        return None
    other = compiled(composed.text(), data, "tempered")
    return _compare([model, other], _comparable(composed, model), rng, "--sampler tempered")


# Every model gets the check of monitors. These cost another compilation, and take turns.
COMPARISONS = (gibbs, shift_and_scale, statement_order, unconnected_submodel, tempered)
