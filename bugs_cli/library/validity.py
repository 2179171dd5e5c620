"""Making a result undefined where a distribution's parameters are not valid."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from bugs_cli.jit import ops
from bugs_cli.jit.traced import Value, shape_of
from bugs_cli.library.distributions.base import Distribution


def _faults(dist: Distribution, params: Sequence[Value], whole: bool) -> Iterator[Value]:
    for param, value in zip(dist.params, params, strict=True):
        domain = param.domain
        if domain.lower > -math.inf:
            yield value <= domain.lower if domain.open_below else value < domain.lower
        if domain.upper < math.inf:
            yield value > domain.upper
        if domain.whole and whole:
            yield ops.floor(value) < value
    for rule in dist.rules:
        if rule.broken != "error":
            yield ops.equal(rule.holds(*params), 0)


def only_if_valid(result: Value, dist: Distribution, params: Sequence[Value], whole: bool) -> Value:
    """NaN in each row with an invalid parameter. With `whole`, a fractional count is one."""
    for fault in _faults(dist, params, whole):
        if axes := len(shape_of(fault)):
            fault = ops.sum(fault, axes - 1)[(..., *[None] * (len(shape_of(result)) - 1))]
        result = ops.branch(fault, math.nan, result)
    return result
