"""Normal random effects measured against their conditional spread, which removes the funnel.

If the data give an effect the precision I and the pull h, then given its prior's mu and tau it is
about normal with precision tau + I and mean (tau mu + h) / (tau + I). Its carrier is the effect
standardised by those: non-centred where I is small, and centred where it is large. Any I and h
give a valid sampler; good ones are learnt in the burn-in.
"""

from __future__ import annotations

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.jit import ops
from bugs_cli.jit.adjoints import Adjoints
from bugs_cli.jit.nodes import cell
from bugs_cli.jit.steps import Effect, Kernel
from bugs_cli.jit.tape import Tape
from bugs_cli.jit.traced import Value, node_of, read
from bugs_cli.library.distributions.continuous import Normal
from bugs_cli.sampling.carriers import Chart
from bugs_cli.sampling.factors import Logic


def scale_parents(logic: Logic, plate: Plate) -> np.ndarray | None:
    """If the plate is of normal effects, a mask of the cells that their spread depends on."""
    if not isinstance(plate.distribution, Normal) or plate.bounding:
        return None
    mean, precision = map(logic.parents, plate.params)
    # A long chain of effects would have to be computed one after another.
    chained = plate.count > 100 and mean[plate.cells].mean() > 0.9
    return None if chained else precision


class Rescaling:
    def __init__(self, tape: Tape, plate: Plate, mean: Value, precision: Value) -> None:
        self.plate, self.mean, self.precision = plate, mean, precision
        self.information, self.pull = tape.allocate(2, plate.count)
        self.sums = tape.allocate(5, plate.count)
        tape.values[self.information] = 1.0
        information, pull = read(tape, self.information), read(tape, self.pull)
        total = precision + information
        sd = 1 / ops.sqrt(total)
        centre = mean + (pull - information * mean) * (sd * sd)
        self.chart = Chart(
            plate,
            plate.cells,
            plate.cells.shape,
            lambda u: (centre + sd * u, -0.5 * ops.log(total)),
            lambda x: (x - centre) / sd,
            sealed=True,
            steady=False,
        )

    def observer(self, adjoints: Adjoints) -> Kernel:
        """Adds to the sums, after the gradient has been computed."""
        value, slope = cell(self.plate.cells), cell(adjoints.of(self.plate.cells))
        from_data = slope + node_of(self.precision) * (value - node_of(self.mean))
        seen = (node_of(1.0), value, slope, from_data, slope * from_data)
        pairs = zip(self.sums, seen, strict=True)
        return Kernel(self.plate.count, [Effect("add", cell(row), node) for row, node in pairs])

    def tune(self, memory: np.ndarray) -> None:
        """By Stein's identity, the covariance of the two slopes is the data's mean curvature."""
        sums = memory[self.sums]
        with np.errstate(all="ignore"):
            value, slope, from_data, product = sums[1:] / sums[0]
            information = np.maximum(product - slope * from_data, 0)
            pull = from_data + information * value
        sound = np.isfinite(pull) & (sums[0] > 3)
        memory[self.information[sound]], memory[self.pull[sound]] = information[sound], pull[sound]
        memory[self.sums] = 0
