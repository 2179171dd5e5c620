"""Noticing draws that round to the end of their range, where that misleads their parents."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bugs_cli.errors import Notice
from bugs_cli.graph.plates import Plate
from bugs_cli.jit.nodes import cell
from bugs_cli.jit.routines import ADAPTING, SWEEPS
from bugs_cli.jit.steps import Program, accumulate
from bugs_cli.jit.tape import Tape
from bugs_cli.jit.traced import tape_of
from bugs_cli.library.distributions.continuous import Beta
from bugs_cli.sampling.updates import Update

_TOLERATED = 0.01  # rounded draws a sweep


class Saturation:
    """Watches beta nodes with unknown shapes. NUTS keeps their logits, and so loses nothing."""

    def __init__(self, tape: Tape, plates: Sequence[Plate], updates: Sequence[Update]) -> None:
        safe = tape.mask(*(update.cells for update in updates if update.sampler == "NUTS"))
        self.plates = [
            plate
            for plate in plates
            if isinstance(plate.distribution, Beta)
            and tape_of(*plate.params) is not None
            and not safe[plate.cells].all()
        ]
        self.counts = tape.allocate(len(self.plates))
        self.steps: Program = []
        for plate, count in zip(self.plates, self.counts, strict=True):
            rounded = (cell(plate.cells) > 1 - 1e-15) | (cell(plate.cells) < 1e-299)
            self.steps.append(accumulate(plate.count, cell(count), rounded & (cell(ADAPTING) < 1)))

    def notices(self, memory: np.ndarray) -> list[Notice]:
        return [
            Notice(
                f"draws of {plate.variable.name} often round to 0 or 1, "
                "which biases the posterior of its shapes",
                plate.statement.span,
                hint="try --sampler nuts, which keeps their precision",
            )
            for plate, count in zip(self.plates, memory[self.counts], strict=True)
            if count > 5 + _TOLERATED * memory[SWEEPS]
        ]
