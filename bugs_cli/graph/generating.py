"""Drawing the nodes of a plate from their distribution, given their parents."""

from bugs_cli.errors import BugsError
from bugs_cli.graph.plates import Plate
from bugs_cli.jit.ops import Draws
from bugs_cli.jit.traced import Value


def can_draw(plate: Plate) -> bool:
    distribution = plate.distribution
    if plate.bounding:
        return distribution.has("quantile") and not distribution.axes
    whole = plate.unknown.all() or bool(distribution.constraint)
    return distribution.proper and distribution.has("draw") and bool(whole)


def drawn(plate: Plate, rng: Draws) -> Value:
    if not can_draw(plate):
        call = plate.statement.distribution
        raise BugsError(f"values cannot be drawn from {call.name} as it is used here", call.span)
    if not plate.bounding:
        return plate.distribution.draw(rng, *plate.params)
    from bugs_cli.library.bounds import draw_between

    return draw_between(plate.distribution, rng, plate.lower, plate.upper, *plate.params)
