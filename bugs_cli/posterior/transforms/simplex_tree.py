"""A sparse simplex as a binary tree, with the log odds of each split as a coordinate.

Under a Dirichlet distribution the splits are independent beta variables, so each can have the map
that suits a beta node of tiny shapes. A rotation of the logarithms would mix their scales.
"""

from __future__ import annotations

import numpy as np

from bugs_cli.graph.plates import CodedEnds
from bugs_cli.jit import ops
from bugs_cli.jit.traced import Value, elementwise
from bugs_cli.library.logs import log_add
from bugs_cli.posterior.transforms.scalar import shrunk, stretched

_SPLIT, _ELEMENT = CodedEnds(zero=True, one=True), CodedEnds(zero=True)


def _log_shares(log_odds: Value) -> Value:
    """The first half of the log odds divide pairs of elements, and the rest divide their sums."""
    count = log_odds.shape[-1] + 1
    half = count // 2
    sums = _log_shares(log_odds[..., half:]) if count > 2 else np.zeros(1)
    own = log_odds[..., :half]
    pairs = [sums[..., :half] - ops.softplus(odds) for odds in (-own, own)]
    return ops.concatenate([*pairs, sums[..., half:]] if count % 2 else pairs)


def _log_odds(logs: Value) -> Value:
    count = logs.shape[-1]
    first, second = logs[..., : count // 2], logs[..., count // 2 : count - count % 2]
    if count == 2:
        return first - second
    sums = log_add(first, second)
    sums = ops.concatenate([sums, logs[..., -1:]]) if count % 2 else sums
    return ops.concatenate([first - second, _log_odds(sums)])


def from_splits(u: Value) -> tuple[Value, Value]:
    """The shares, and terms of the log Jacobian."""
    log_odds, stretch = stretched(u, _SPLIT)
    logs = _log_shares(log_odds)
    return _ELEMENT.from_logs(logs), logs + ops.concatenate([stretch, np.zeros(1)])


def to_splits(x: Value) -> Value:
    return shrunk(_log_odds(elementwise("log_near_0", x)), _SPLIT)[0]
