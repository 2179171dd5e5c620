"""Arithmetic on logarithms that keeps its precision at the extremes."""

from __future__ import annotations

import math

from bugs_cli.jit import ops
from bugs_cli.jit.ops import branch, exp, expm1, lgamma, log, log1p
from bugs_cli.jit.traced import Value
from bugs_cli.library.arrays import stored

LOG_2 = math.log(2)
LOG_ROOT_2PI = 0.5 * math.log(2 * math.pi)


def log_complement(log_p: Value) -> Value:
    """log(1 - p)"""
    return branch(log_p > -LOG_2, log(-expm1(log_p)), log1p(-exp(log_p)))


def log_expm1(x: Value) -> Value:
    return x + log(-expm1(-x))


def log_add(a: Value, b: Value) -> Value:
    larger = ops.maximum(a, b)
    return branch(larger > -math.inf, larger + log1p(exp(ops.minimum(a, b) - larger)), -math.inf)


def log_sum(terms: Value) -> Value:
    """log(sum(exp(terms))) over the last axis."""
    largest = ops.maximum(ops.fold(ops.maximum, terms), -1e300)
    return largest + log(ops.sum(exp(terms - largest[..., None])))


def log_normalised(logs: Value) -> Value:
    """The logs of weights that sum to 1 along the last axis."""
    logs = stored(logs, 1)
    shifted = stored(logs - ops.fold(ops.maximum, logs)[..., None], 1)
    return shifted - log(ops.sum(exp(shifted)))[..., None]


def log_between(lower: tuple[Value, Value], upper: tuple[Value, Value]) -> Value:
    """The log probability between two points, from the (log cdf, log sf) of each."""
    left = lower[0] < -LOG_2
    whole, unwanted = branch(left, upper[0], lower[1]), branch(left, lower[0], upper[1])
    return branch(unwanted < whole, whole + log(-expm1(unwanted - whole)), -math.inf)


def log_beta(a: Value, b: Value) -> Value:
    return lgamma(a) + lgamma(b) - lgamma(a + b)


def log_rising(a: Value, h: Value) -> Value:
    """lgamma(a + h) - lgamma(a).

    Under a vague prior `a` can grow so large that the plain difference is rounding noise, whose
    peaks would trap a chain. Stirling's formula is used there.
    """
    far = (a + h - 0.5) * log1p(h / a) + h * (log(a) - 1)
    return branch(a > 1e7, far, lgamma(a + h) - lgamma(a))


def log_choose(n: Value, k: Value) -> Value:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def scaled_log1p(scale: Value, x: Value) -> Value:
    """log1p(scale * x) / scale, which tends to x as the scale tends to 0."""
    u = scale * x
    return branch(ops.absolute(u) < 1e-5, x * (1 - u * (0.5 - u / 3)), log1p(u) / scale)


def scaled_expm1(scale: Value, x: Value) -> Value:
    """expm1(scale * x) / scale, which tends to x as the scale tends to 0."""
    u = ops.zmul(scale, x)
    return branch(ops.absolute(u) < 1e-5, x * (1 + u * (0.5 + u / 6)), expm1(u) / scale)


def log_gamma_draw(rng: ops.Draws, shape: Value) -> Value:
    """The logarithm of a gamma draw, finite even where a small shape makes the draw underflow."""
    return log(rng.gamma(shape + 1)) + log(rng.uniform(shape.shape)) / shape
