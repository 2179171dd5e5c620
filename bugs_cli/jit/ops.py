"""Array operations that compute on numpy arrays and trace on traced ones.

Axes are counted from the end, as in numpy's generalised ufuncs: leading axes broadcast.
Short axes are unrolled into scalar arithmetic; long ones become loops on the arena.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from bugs_cli.jit.interpreter import draw
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.expressions import apply, cell, compact, const, map_leaves
from bugs_cli.jit.ir.programs import Call, Effect, Kernel, Region, accumulate
from bugs_cli.jit.routines import Routine
from bugs_cli.jit.traced import (
    Traced,
    Value,
    arena_of,
    elementwise,
    flatten,
    node_of,
    read,
    shape_of,
    wrap,
    write,
)

LONGEST_UNROLLED_CHOICE = 12

exp, log, log1p, expm1, sqrt = (
    partial(elementwise, op) for op in ("exp", "log", "log1p", "expm1", "sqrt")
)
lgamma, ilogit, softplus = (partial(elementwise, op) for op in ("lgamma", "ilogit", "softplus"))
phi, log_phi, power = (partial(elementwise, op) for op in ("phi", "log_phi", "pow"))
absolute, floor, trunc, rint = (
    partial(elementwise, op) for op in ("abs", "floor", "trunc", "rint")
)
minimum, maximum, where = (partial(elementwise, op) for op in ("min", "max", "select"))
zmul = partial(elementwise, "zmul")


def equal(a: Value, b: Value) -> Value:
    return elementwise("eq", a, b) if arena_of(a, b) else np.equal(a, b)


def branch(condition: Value, yes: Value, no: Value) -> Value:
    """`where` for two formulas that agree where the condition changes, which is called a seam.

    The result counts as continuous, so samplers may use its gradient.
    """
    return where(elementwise("seam", condition), yes, no)


def is_defined(*values: Value) -> Value:
    """1 where none of the values is NaN."""
    return reduce(partial(elementwise, "and"), (equal(value, value) for value in values))


def only_if(defined: Value, result: Value) -> Value:
    """The result where `defined` holds, and NaN elsewhere.

    This marks the edge of a function's domain, and does not count as a discontinuity.
    """
    return branch(defined, result, math.nan)


def xlogy(x: Value, y: Value) -> Value:
    return zmul(x, log(y))


def broadcast_to(x: Value, shape: tuple[int, ...]) -> Value:
    return Traced(x.node, shape, x.arena) if isinstance(x, Traced) else np.broadcast_to(x, shape)


def rearrange(x: Value, change: Callable[[np.ndarray], np.ndarray]) -> Value:
    return x.rearrange(change) if isinstance(x, Traced) else change(np.asarray(x))


def without_repeats(x: Traced, axes: int) -> Traced:
    """`x` without the repeats along its leading axes."""
    varying = (1,) * (x.ndim - len(x.node.shape)) + x.node.shape
    leading = x.ndim - axes
    return Traced(x.node, varying[:leading] + x.shape[leading:], x.arena)


def per_branch(function: Callable[[Value], Value], x: Value, axes: int) -> Value:
    """`function(x)`, for a function that reduces the last `axes` axes to a scalar.

    If `x` is a choice between whole arrays, the function is applied to each before the choice.
    """
    if not isinstance(x, Traced) or x.node.op != "select":
        return function(x)
    condition, *sides = x.node.args
    if math.prod(condition.shape[-axes:]) > 1:
        return function(x)
    test = wrap(condition, x.shape, x.arena)[(..., *[0] * axes)]
    return where(test, *(per_branch(function, wrap(s, x.shape, x.arena), axes) for s in sides))


def recall(fact: str, x: Value, axes: int) -> Value | None:
    """What the arena has recorded about the last axes of `x`, such as their sum, or None.

    A recorded "sum" still holds if the group is followed by cells that are known to be 0.
    """
    if not isinstance(x, Traced) or x.node.op != "cell":
        return None
    arena, shape = x.arena, without_repeats(x, axes).shape
    cells = np.broadcast_to(x.node.array, shape).reshape(-1, math.prod(shape[-axes:]))
    found = np.full(len(cells), -1, np.int32)
    for groups in arena.groups:
        size = groups.cells.shape[1]
        spare = cells[:, size:]
        if groups.fact != fact or size > cells.shape[1] or (spare.size and fact != "sum"):
            continue
        order = np.argsort(groups.cells[:, 0])
        rows = order[np.searchsorted(groups.cells[order, 0], cells[:, 0]) % len(order)]
        same = (groups.cells[rows] == cells[:, :size]).all(1)
        same &= (arena.known[spare] & (arena.values[spare] == 0)).all(1)
        found[same] = groups.companions[rows[same]]
    if (found < 0).any():
        return None
    return broadcast_to(read(arena, found.reshape(shape[:-axes])), x.shape[:-axes])


def _sum_last(x: Value) -> Value:
    if not isinstance(x, Traced):
        return np.sum(x, axis=-1, dtype=float)
    if (recalled := recall("sum", x, 1)) is not None:
        return recalled
    length = x.shape[-1]
    if x.node.shape[-1:] in ((), (1,)):
        return length * x[..., 0]
    if length <= x.arena.longest_unrolled:
        return reduce(lambda a, b: a + b, (x[..., k] for k in range(length)))
    shape, arena = without_repeats(x, 1).shape, x.arena
    key = ("sum", x.node)
    if key not in arena.memo:
        arena.memo[key] = sums = arena.allocate(*shape[:-1])
        target = cell(np.repeat(sums.ravel(), length))
        arena.define(accumulate(sums.size * length, target, flatten(x.node, shape)))
    return Traced(cell(arena.memo[key]), x.shape[:-1], arena)


def sum(x: Value, axes: int = 1) -> Value:
    """The sum over the last `axes` axes."""
    if axes == 0:
        return x
    if axes > 1:
        x = x.reshape((*x.shape[:-axes], math.prod(x.shape[-axes:])))
    return per_branch(_sum_last, x, 1)


def fold(combine: Callable[[Value, Value], Value], x: Value) -> Value:
    """Reduce the last axis by an associative operation, such as `maximum`."""
    rest = []
    while (length := x.shape[-1]) > 1:
        half = length // 2
        rest += [x[..., -1]] if length % 2 else []
        x = combine(x[..., :half], x[..., half : 2 * half])
        if half > 8 and isinstance(x, Traced):
            x = Traced(cell(store(x.arena, x, 1)), x.shape, x.arena)
    return reduce(combine, rest, x[..., 0])


def store(arena: Arena, x: Value, axes: int) -> np.ndarray:
    """Cells that hold `x`, consecutive along its last axes; leading axes may broadcast."""
    if not isinstance(x, Traced):
        lead = np.ndim(x) - axes
        varying = ((1,) * np.ndim(x) + compact(np.asarray(x)).shape)[-np.ndim(x) :]
        x = x[tuple(slice(size) for size in varying[:lead])]
        key = ("store", const(x), x.shape)
    else:
        x = without_repeats(x, axes)
        key = ("store", x.node, x.shape)
        if x.node.op == "cell":
            cells = np.broadcast_to(x.node.array, x.shape)
            if (np.diff(cells.reshape(-1, math.prod(x.shape[x.ndim - axes :]))) == 1).all():
                return cells
    if key not in arena.memo:
        arena.memo[key] = arena.allocate(*x.shape)
        write(arena, arena.memo[key], x)
    return arena.memo[key]


def concatenate(parts: Sequence[Value]) -> Value:
    """Join along the last axis."""
    leading = np.broadcast_shapes(*(part.shape[:-1] for part in parts))
    arena = arena_of(*parts)
    if arena is None:
        return np.concatenate([np.broadcast_to(p, (*leading, p.shape[-1])) for p in parts], -1)
    varying = np.broadcast_shapes(*(node_of(part).shape[:-1] for part in parts))
    columns = []
    for part in parts:
        node, shape = node_of(part), (*varying, part.shape[-1])
        if node.op == "cell":
            columns.append(np.broadcast_to(node.array, shape))
        else:
            columns.append(arena.allocate(*shape))
            write(arena, columns[-1], wrap(node, shape, arena))
    cells = np.concatenate(columns, -1)
    return Traced(cell(cells), (*leading, cells.shape[-1]), arena)


def stack(parts: Sequence[Value]) -> Value:
    """Join along a new last axis."""
    return concatenate(
        [(p if isinstance(p, Traced) else np.asarray(p, float))[..., None] for p in parts]
    )


def take(x: Value, index: Value) -> Value:
    """x[..., index] with an index, counted from 1, for each element; NaN where it is invalid."""
    length = x.shape[-1]
    shape = np.broadcast_shapes(x.shape[:-1], shape_of(index))
    if not isinstance(index, Traced):
        valid = (index >= 1) & (index <= length) & (np.floor(index) == index)
        places = np.broadcast_to(np.where(valid, index, 1).astype(np.intp) - 1, shape)[..., None]

        def choose(array: np.ndarray) -> np.ndarray:
            whole = np.broadcast_to(array, (*shape, length))
            return np.take_along_axis(whole, places, -1)[..., 0]

        if isinstance(x, Traced):
            return where(valid, wrap(map_leaves([x.node], choose)[0], shape, x.arena), math.nan)
        return where(valid, choose(x), math.nan)
    valid = (index >= 1) & (index <= length) & equal(floor(index), index)
    if length <= (LONGEST_UNROLLED_CHOICE if isinstance(x, Traced) else 4):
        result = x[..., -1]
        for k in reversed(range(length - 1)):
            result = where(equal(index, k + 1), x[..., k], result)
        return where(valid, result, math.nan)
    arena = index.arena
    cells = store(arena, x, 1)
    key = ("hub", cell(cells))
    if key not in arena.memo:
        rows, inverse = np.unique(cells[..., 0], return_inverse=True)
        hubs = arena.allocate(len(rows))
        members = cell((rows[:, None] + np.arange(length)).ravel())
        arena.define(
            Kernel(len(rows) * length, [Effect("need", cell(hubs.repeat(length)), members)])
        )
        arena.memo[key] = cell(hubs[inverse].reshape(cells.shape[:-1]))
    # The range check is no discontinuity of its own: only the index can make one.
    valid = elementwise("seam", valid)
    offset = where(valid, index, 1) + (cells[..., 0] - 1.0)
    picked = Traced(apply("pick", offset.node, arena.memo[key]), shape, arena)
    return where(valid, picked, math.nan)


class Operation(NamedTuple):
    """A function of a whole array, too irregular to trace, with routines of its own.

    `forward(x, out, work, *sizes)` sets `out` from `x`, both flat with the last axis fastest.
    `backward(x, out, work, *sizes, x_adjoint, out_adjoint)` adds to `x_adjoint`; `work` is as
    `forward` left it. Without `backward` the operation has no gradient.
    """

    compute: Callable[[np.ndarray], np.ndarray]  # numpy, over leading axes too
    forward: Routine
    backward: Routine | None = None

    def __call__(
        self, x: Value, axes: int, out: tuple[int, ...], sizes: tuple[int, ...], work: int = 0
    ) -> Value:
        """Apply to the last `axes` axes of `x`, giving `out` in their place."""
        if not isinstance(x, Traced):
            leading = x.shape[: x.ndim - axes]
            first = tuple(slice(1 if step == 0 else None) for step in x.strides[: len(leading)])
            return np.broadcast_to(self.compute(x[first]), (*leading, *out))
        arena, key = x.arena, (self.forward.name, x.node, x.shape[x.ndim - axes :], sizes)
        if key not in arena.memo:
            cells = store(arena, x, axes)
            size = math.prod(x.shape[x.ndim - axes :])
            starts, inverse = np.unique(cells.reshape(-1, size)[:, 0], return_inverse=True)
            results = arena.allocate(len(starts), math.prod(out))
            scratch = arena.allocate(len(starts), max(work, 1))
            regions = (
                Region(starts, size, "read"),
                Region(results[:, 0], results.shape[1], "write"),
                Region(scratch[:, 0], work),
            )
            arena.define(
                Call(self.forward, *regions, *sizes, rows=len(starts), backward=self.backward)
            )
            arena.memo[key] = cell(results[inverse].reshape(*cells.shape[: x.ndim - axes], *out))
        return Traced(arena.memo[key], (*x.shape[: x.ndim - axes], *out), arena)


class Draws:
    """Random numbers from numpy: the interface that generators are written against."""

    def __init__(self, generator: np.random.Generator) -> None:
        self.generator = generator

    def _draw(self, op: str, shape: tuple[int, ...], *args: Value) -> Value:
        return draw(self.generator, op, shape, *args)

    def uniform(self, shape: tuple[int, ...]) -> Value:
        return self._draw("uniform", shape)

    def normal(self, shape: tuple[int, ...]) -> Value:
        return self._draw("normal", shape)

    def gamma(self, alpha: Value) -> Value:
        """With rate 1, one for each element of `alpha`."""
        return self._draw("gamma", shape_of(alpha), alpha)

    def poisson(self, mean: Value) -> Value:
        return self._draw("poisson", shape_of(mean), mean)

    def binomial(self, p: Value, n: Value) -> Value:
        return self._draw("binomial", np.broadcast_shapes(shape_of(p), shape_of(n)), p, n)


class TracedDraws(Draws):
    """Traces each draw as the definition of new cells, from one of the memory's random streams."""

    def __init__(self, arena: Arena, stream: int) -> None:
        self.arena, self.stream = arena, stream

    def _draw(self, op: str, shape: tuple[int, ...], *args: Value) -> Value:
        cells = self.arena.allocate(*shape)
        node = apply(op, self.stream, *map(node_of, args))
        write(self.arena, cells, Traced(node, shape, self.arena))
        return Traced(cell(cells), shape, self.arena)
