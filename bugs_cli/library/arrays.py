"""Small helpers on whole arrays, traced or not."""

from __future__ import annotations

import math

import numpy as np

from bugs_cli.jit import ops
from bugs_cli.jit.ir.expressions import cell
from bugs_cli.jit.routines import Floats, Routine, routine
from bugs_cli.jit.traced import Traced, Value


def distinct(x: Value, axes: int) -> Value:
    """`x` with length 1 along each leading axis that only repeats it."""
    if isinstance(x, Traced):
        return ops.without_repeats(x, axes)
    return x[tuple(slice(1 if step == 0 else None) for step in x.strides[: x.ndim - axes])]


def stored(x: Value, axes: int) -> Value:
    """`x` computed once into cells, for a value that many expressions read."""
    if not isinstance(x, Traced) or x.node.op == "cell":
        return x
    return Traced(cell(ops.store(x.arena, x, axes)), x.shape, x.arena)


def flat(x: Value) -> Value:
    """One vector for each row, last axis fastest."""
    return x.reshape((x.shape[0], math.prod(x.shape[1:])))


def spread(x: Value, like: Value) -> Value:
    """A vector for each row, with the axes that line it up with the elements of `like`."""
    return x[(slice(None), *[None] * (like.ndim - 1))]


def diagonal(a: Value) -> Value:
    places = np.arange(a.shape[-1])
    return a[..., places, places]


def count(tests: Value) -> Value:
    """How many along the last axis are true; there may be none to count."""
    return ops.sum(tests) if tests.shape[-1] else np.zeros(tests.shape[:-1])


def known_zeros(x: Value) -> np.ndarray:
    """Which elements are 0 whatever the sampler does."""
    if not isinstance(x, Traced):
        return x == 0
    if x.node.op != "cell":
        return np.zeros(x.shape, bool)
    return np.broadcast_to(
        x.arena.known[x.node.array] & (x.arena.values[x.node.array] == 0), x.shape
    )


def by_rows(forward: Routine, x: np.ndarray, out: int, work: int, *sizes: int) -> np.ndarray:
    """Run an operation's routine as plain Python, where numpy has nothing that does the job."""
    rows = np.ascontiguousarray(x, float).reshape(-1, x.shape[-1])
    results, scratch = np.empty((len(rows), out)), np.empty(work)
    with np.errstate(all="ignore"):
        for row, result in zip(rows, results, strict=True):
            forward(row, result, scratch, *sizes)
    return results.reshape(*x.shape[:-1], out)


def run_routine(
    forward: Routine, backward: Routine | None, x: Value, out: int, work: int, *sizes: int
) -> Value:
    """An operation on the last axis that its routines alone define."""
    operation = ops.Operation(lambda a: by_rows(forward, a, out, work, *sizes), forward, backward)
    return operation(x, 1, (out,), sizes, work)


@routine
def running_sums(x: Floats, out: Floats, work: Floats, n: int) -> None:
    total = 0.0
    for i in range(n):
        total += x[i]
        out[i] = total


def cumulative(x: Value) -> Value:
    """Running sums along the last axis, for draws and starts: it has no derivative."""
    n = x.shape[-1]
    return ops.Operation(lambda a: np.cumsum(a, -1), running_sums)(x, 1, (n,), (n,))


def first_reaching(weights: Value, share: Value) -> Value:
    """The first place, from 1, where the running sum of the weights reaches that share of all."""
    n = weights.shape[-1]
    if isinstance(weights, Traced) and n <= ops.LONGEST_UNROLLED_CHOICE:
        sums = [weights[..., 0]]
        for k in range(1, n):
            sums.append(sums[-1] + weights[..., k])
        return sum((part < share * sums[-1] for part in sums[:-1]), np.ones(share.shape))
    running = cumulative(weights)
    return 1 + count(running[..., :-1] < (share * running[..., -1])[..., None])
