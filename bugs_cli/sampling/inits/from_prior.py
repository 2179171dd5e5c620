"""First guesses at nodes: near the middle of the prior, as a draw from a vague one is absurd."""

from __future__ import annotations

from typing import NamedTuple

from bugs_cli.graph.plates import Plate
from bugs_cli.jit import ops
from bugs_cli.jit.traced import Value


class Dials(NamedTuple):
    """What steers the guess at each element."""

    noise: Value  # between -1 and 1
    wish: Value  # the value to take, or NaN
    lean: Value  # pushes discrete nodes up or down
    modest: Value  # where true, a vague prior's middle gives way to a number near 1


def _constrained(plate: Plate, centre: Value, noise: Value) -> Value:
    match plate.distribution.constraint:
        case "simplex":
            weights = centre * ops.exp(0.5 * noise)
            return weights / ops.sum(weights)[..., None]
        case "positive definite":
            return centre * ops.exp(0.5 * noise[:, :1, :1])
        case "zero sum":
            free = plate.unknown * 1.0
            mean = ops.sum(noise * free) / free.sum(-1).clip(1)
            return centre + 0.3 * (noise - mean[..., None])
    return centre


def guess(plate: Plate, dials: Dials) -> Value:
    noise, wish, lean, modest = dials
    distribution, given = plate.distribution, ops.equal(wish, wish)
    centre, sd = distribution.typical(*plate.params)
    if distribution.constraint:
        return ops.where(given, wish, _constrained(plate, centre, noise))
    lower, upper = plate.support()
    if distribution.discrete:
        value = centre + 1.5 * sd * noise + lean * ops.where(sd > 0, 1 + sd, 0)
        return ops.where(given, wish, ops.minimum(ops.maximum(ops.rint(value), lower), upper))
    vague = modest * (sd > 0.25 * ops.absolute(centre))
    centre = ops.where(vague, ops.minimum(ops.maximum(centre, -1), 1), centre)
    most = ops.maximum(0.2 * ops.absolute(centre), 1)
    step = ops.where(sd < most, sd, most)
    margin = ops.minimum(step, 0.5 * (upper - lower))
    base = ops.where(
        centre > lower, ops.where(centre < upper, centre, upper - margin), lower + margin
    )
    room = ops.minimum(base - lower, upper - base)
    value = base + ops.minimum(1.5 * step, 0.7 * room) * noise
    # A value on the very edge is legal, but infinitely far away on the samplers' scale.
    inside = ops.where(ops.equal(wish, lower), lower + 1e-3 * margin, wish)
    inside = ops.where(ops.equal(wish, upper), upper - 1e-3 * margin, inside)
    return ops.where(given, inside, value)
