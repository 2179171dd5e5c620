"""First guesses at nodes: near the middle of the prior, as a draw from a vague one is absurd."""

from __future__ import annotations

from typing import NamedTuple

from bugs_cli.graph.plates import Plate
from bugs_cli.jit import ops
from bugs_cli.jit.traced import Value


class GuessSettings(NamedTuple):
    """These have a value for each element of a plate."""

    noise: Value  # between -1 and 1
    requested: Value  # the value to take, or NaN
    shift: Value  # moves discrete nodes up or down by about this many sds
    near_one: Value  # where true, the middle of a vague prior is clipped to between -1 and 1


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


def guess(plate: Plate, settings: GuessSettings) -> Value:
    noise, requested, shift, near_one = settings
    distribution, given = plate.distribution, ops.equal(requested, requested)
    centre, sd = distribution.typical(*plate.params)
    if distribution.constraint:
        return ops.where(given, requested, _constrained(plate, centre, noise))
    lower, upper = plate.support()
    if distribution.discrete:
        value = centre + 1.5 * sd * noise + shift * ops.where(sd > 0, 1 + sd, 0)
        return ops.where(given, requested, ops.minimum(ops.maximum(ops.rint(value), lower), upper))
    vague = near_one * (sd > 0.25 * ops.absolute(centre))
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
    inside = ops.where(ops.equal(requested, lower), lower + 1e-3 * margin, requested)
    inside = ops.where(ops.equal(requested, upper), upper - 1e-3 * margin, inside)
    return ops.where(given, inside, value)
