"""Choosing a sampler for every node that needs one."""

from __future__ import annotations

from collections.abc import Sequence

from bugs_cli.graph.plates import Plate
from bugs_cli.sampling.conjugate import constrained_update
from bugs_cli.sampling.factors import Factors
from bugs_cli.sampling.nuts import nuts_update
from bugs_cli.sampling.singly import plate_updates
from bugs_cli.sampling.smoothness import smooth_and_rough
from bugs_cli.sampling.updates import Update


def plan(factors: Factors, plates: Sequence[Plate], sampler: str) -> list[Update]:
    depth = factors.logic.graph.depth
    # Children first, so that vague hyperparameters are drawn given effects that fit the data.
    plates = sorted(plates, key=lambda plate: -depth[plate.heads].max())
    if sampler in ("gibbs", "metropolis"):
        return [update for plate in plates for update in plate_updates(factors, plate, sampler)]
    discrete = [plate for plate in plates if plate.distribution.discrete]
    smooth, rough = smooth_and_rough(factors, [p for p in plates if not p.distribution.discrete])
    updates = [u for plate in discrete + rough for u in plate_updates(factors, plate, sampler)]
    joint = []
    for plate in smooth:
        exact = None
        if plate.distribution.constraint and sampler == "auto":
            exact = constrained_update(factors, plate)
        updates += [exact] if exact else []
        joint += [] if exact else [plate]
    return updates + ([nuts_update(factors, joint)] if joint else [])
