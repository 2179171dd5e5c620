"""How well a plate of continuous nodes could be updated by itself, one node at a time."""

from __future__ import annotations

from enum import Enum

from bugs_cli.graph.plates import Plate
from bugs_cli.posterior.factors import Factors
from bugs_cli.posterior.supports import support_of
from bugs_cli.sampling.samplers.batched import separable
from bugs_cli.sampling.samplers.conjugate import constrained_statistics, family_of


class Form(Enum):
    CONJUGATE = "its conditional is a standard distribution"
    SUFFICIENT = "its conditional depends on a few sufficient statistics"
    GENERAL = "its conditional has no standard form"


def form_of(factors: Factors, plate: Plate) -> Form:
    if plate.distribution.constraint:
        return Form.GENERAL if constrained_statistics(factors, plate) is None else Form.CONJUGATE
    form = Form.CONJUGATE
    for support in support_of(plate, factors.logic.intervals).by_kind():
        if (group := separable(factors.around(support.cells), support)) is None:
            return Form.GENERAL
        if family_of(group.statistics, support) is None:
            form = Form.SUFFICIENT
    return form
