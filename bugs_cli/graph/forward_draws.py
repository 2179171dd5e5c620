"""Drawing the nodes of a plate from their distribution, given their parents."""

import math

from bugs_cli.errors import BugsError
from bugs_cli.graph.plates import Plate
from bugs_cli.jit import ops
from bugs_cli.jit.ir.log_codes import NEAR_0, NEAR_1
from bugs_cli.jit.ops import Draws
from bugs_cli.jit.traced import Value, arena_of
from bugs_cli.library.validity import only_if_valid


def can_draw(plate: Plate) -> bool:
    distribution = plate.distribution
    if plate.bounding:
        return distribution.has("quantile") and not distribution.axes
    whole = plate.unknown.all() or bool(distribution.constraint)
    return distribution.proper and distribution.has("draw") and bool(whole)


def drawn(plate: Plate, rng: Draws) -> Value:
    """NaN where unknown parameters are invalid: nothing keeps the parents of such nodes valid."""
    value = _drawn(plate, rng)
    if arena_of(*plate.params) is None:
        return value
    return only_if_valid(value, plate.distribution, plate.params, whole=False)


def _drawn(plate: Plate, rng: Draws) -> Value:
    if not can_draw(plate):
        call = plate.statement.distribution
        raise BugsError(f"values cannot be drawn from {call.name} as it is used here", call.span)
    if not plate.bounding and any(plate.coded):
        return plate.coded.from_logs(*plate.distribution.draw_logs(rng, *plate.params))
    if not plate.bounding:
        return plate.distribution.draw(rng, *plate.params)
    from bugs_cli.library.bounds import draw_between

    x = draw_between(plate.distribution, rng, plate.lower, plate.upper, *plate.params)
    return _with_ends_drawn_again(plate, rng, x) if any(plate.coded) else x


def _with_ends_drawn_again(plate: Plate, rng: Draws, x: Value) -> Value:
    """A quantile that has rounded to an end is replaced: so near it, the density is a power."""
    shapes, logs = plate.distribution.end_shapes(*plate.params), []
    for shape, distance, code in zip(shapes, (x, 1 - x), (NEAR_0, NEAR_1), strict=False):
        again = math.log(code.edge) + ops.log(rng.uniform(x.shape)) / shape
        logs.append(ops.where(distance < code.edge, again, ops.log(distance)))
    return plate.coded.encode(x, *logs)
