"""Finite sums of products, which normalise some discrete distributions.

`log_series` sums a terminating hypergeometric series. `log_subsets` computes an elementary
symmetric polynomial by the usual recursion. Both work on logarithms, so that nothing overflows.
"""

from __future__ import annotations

from bugs_cli.jit import ops
from bugs_cli.jit.routines import INF, NAN, Floats, exp, log, log1p, routine
from bugs_cli.jit.traced import Value
from bugs_cli.library.arrays import run_routine

MOST_TERMS = 1e8


@routine
def sum_series(x: Floats, out: Floats, gradient: Floats) -> None:
    """Leaves the derivatives in c, a and b in `gradient`."""
    first, last, c, n, a, b = x[0], x[1], x[2], x[3], x[4], x[5]
    gradient[0] = gradient[1] = gradient[2] = 0.0
    if not 0.0 <= last - first < MOST_TERMS:
        out[0] = -INF if last < first else NAN
        return
    # `share` is the latest term over the sum so far, so that nothing overflows.
    share, logarithm, by_a, by_b = 1.0, 0.0, 0.0, 0.0
    for step in range(int(last - first)):
        k = first + step
        growth = share * c * (n - k) * (a + k) / ((k + 1.0) * (b - k))
        logarithm += log1p(growth)
        share = growth / (1.0 + growth)
        by_a += 1.0 / (a + k)
        by_b -= 1.0 / (b - k)
        gradient[0] += share * ((step + 1.0) / c - gradient[0])
        gradient[1] += share * (by_a - gradient[1])
        gradient[2] += share * (by_b - gradient[2])
    out[0] = logarithm


@routine
def sum_series_backward(
    x: Floats, out: Floats, gradient: Floats, x_adjoint: Floats, out_adjoint: Floats
) -> None:
    x_adjoint[2] += out_adjoint[0] * gradient[0]
    x_adjoint[4] += out_adjoint[0] * gradient[1]
    x_adjoint[5] += out_adjoint[0] * gradient[2]


def log_series(first: Value, last: Value, c: Value, n: Value, a: Value, b: Value) -> Value:
    """log(t[first] + ... + t[last]), with t[first] = 1 and whole first, last and n.

    t[k + 1] / t[k] = c (n - k) (a + k) / ((k + 1) (b - k))
    """
    arguments = ops.stack([first, last, c, n, a, b])
    return run_routine(sum_series, sum_series_backward, arguments, 1, 3)[..., 0]


@routine
def fill_subsets(logs: Floats, table: Floats, n: int, k: int) -> None:
    """table[i, j]: the log sum, over ways to choose j of the first i weights, of their product."""
    for j in range(k + 1):
        table[j] = -INF
    table[0] = 0.0
    for i in range(n):
        row = i * (k + 1)
        table[row + k + 1] = 0.0
        for j in range(1, k + 1):
            left, taken = table[row + j], table[row + j - 1] + logs[i]
            larger = max(left, taken)
            if j <= i:
                larger += log(exp(left - larger) + exp(taken - larger))
            table[row + k + 1 + j] = larger


@routine
def sum_subsets(x: Floats, out: Floats, table: Floats, n: int, most: int) -> None:
    """`x` is n log weights and then k."""
    out[0] = NAN
    if 0.0 <= x[n] <= most:
        k = int(x[n])
        fill_subsets(x, table, n, k)
        out[0] = table[n * (k + 1) + k]


@routine
def sum_subsets_backward(
    x: Floats, out: Floats, table: Floats, n: int, most: int, x_adjoint: Floats, out_adjoint: Floats
) -> None:
    if not 0.0 <= x[n] <= most:
        return
    k = int(x[n])
    adjoints = table[(n + 1) * (k + 1) :]  # of one row of the table, from the last to the first
    for j in range(k):
        adjoints[j] = 0.0
    adjoints[k] = out_adjoint[0]
    for i in range(n - 1, -1, -1):
        row = i * (k + 1)
        for j in range(1, min(k, i + 1) + 1):
            flow = adjoints[j] * exp(table[row + j - 1] + x[i] - table[row + k + 1 + j])
            x_adjoint[i] += flow
            adjoints[j - 1] += flow
            adjoints[j] -= flow


@routine
def choose_subset(x: Floats, out: Floats, table: Floats, n: int, most: int) -> None:
    """`x` is n log weights, k, and n uniform draws."""
    valid = 0.0 <= x[n] <= most
    k = int(x[n]) if valid else 0
    fill_subsets(x, table, n, k)
    wanted = k
    for i in range(n - 1, -1, -1):
        out[i] = 0.0 if valid else NAN
        place = i * (k + 1) + wanted
        if wanted > 0 and x[n + 1 + i] < exp(table[place - 1] + x[i] - table[place + k + 1]):
            out[i] = 1.0
            wanted -= 1


def log_subsets(logs: Value, k: Value, most: int) -> Value:
    """The log sum, over ways to choose k <= most of the weights, of their product."""
    n, x = logs.shape[-1], ops.concatenate([logs, k[..., None]])
    work = (n + 2) * (most + 1)
    return run_routine(sum_subsets, sum_subsets_backward, x, 1, work, n, most)[..., 0]


def draw_subset(rng: ops.Draws, logs: Value, k: Value, most: int) -> Value:
    n, x = logs.shape[-1], ops.concatenate([logs, k[..., None], rng.uniform(logs.shape)])
    return run_routine(choose_subset, None, x, n, (n + 1) * (most + 1), n, most)
