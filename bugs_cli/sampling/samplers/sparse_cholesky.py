"""Draws from a normal distribution with a sparse precision matrix, through its factors L D L'.

The factorisation is the up-looking one, row by row (Davis 2006), in the storage of `linalg.sparse`.
It adds a refinement of pivots that have lost their digits. If the matrix is singular even so, the
nodes get a sweep of single-site Gibbs updates instead.
"""

from __future__ import annotations

from bugs_cli.jit.routines import (
    INF,
    Floats,
    Ints,
    Memory,
    Steps,
    log,
    normal,
    record,
    routine,
    run,
    sqrt,
)
from bugs_cli.library.linalg.sparse import solve_lower, solve_upper
from bugs_cli.sampling.updates import ADAPTING, report_fault

# A pivot is compared with the largest number that went into it. Below the first share it needs
# refining, and below the second it is rounding error even then.
_WEAK, _LOST = 1e-10, 1e-27
_MOST_REFINEMENTS, _SETTLED = 4, 1e-3
_FAR = 2.0**200  # this far out, the gradient's constant part is lost in rounding


@record
class System:
    """Running `assemble` computes the matrix and the gradient at the nodes' present values."""

    assemble: Steps
    matrix: Floats
    factors: Floats  # L, with 1 / D as its diagonal
    work: Floats  # three vectors, of which the first is the one that is solved for
    starts: Ints
    columns: Ints
    cells: Ints  # of the nodes
    gradient: Ints  # the cells of the log density's derivatives in them
    n: int


@routine
def _refined_pivot(memory: Memory, system: System, k: int) -> float:
    """Correct row k of L, and return its pivot, or 0 if that fails. The nodes are overwritten.

    Forming X'X loses half the digits of an ill-conditioned design, such as a cubic in years. The
    gradient is computed from residuals, and so keeps them. At a point far out along a direction it
    is minus the precision matrix times that point. This accurate product is used to make row k's
    direction conjugate to those of the earlier rows again.
    """
    x, factors, starts, columns = system.work, system.factors, system.starts, system.columns
    cells, gradient, n = system.cells, system.gradient, system.n
    inverse = factors[starts[n] :]
    for _ in range(_MOST_REFINEMENTS):
        for j in range(n):
            x[j] = _FAR if j == k else 0.0
        solve_upper(x, factors, starts, columns, k + 1)
        for j in range(n):
            memory[cells[j]] = x[j]
        run(memory, system.assemble)
        for j in range(k + 1):
            x[j] = -memory[gradient[j]] / _FAR
        solve_lower(x, factors, starts, columns, k + 1)
        excess = 0.0
        for j in range(k):
            excess += x[j] * x[j] * inverse[j]
        for entry in range(starts[k], starts[k + 1]):
            factors[entry] += x[columns[entry]] * inverse[columns[entry]]
        if excess < _SETTLED * x[k]:
            return x[k] - excess
    return 0.0


@routine
def _factorise(memory: Memory, system: System) -> int:
    """Compute the factors, and solve L x = gradient.

    Returns the number of rows that were done: fewer than n if the matrix is as good as singular.
    """
    matrix, factors, starts, columns = system.matrix, system.factors, system.starts, system.columns
    work, cells, gradient, n = system.work, system.cells, system.gradient, system.n
    diagonal, inverse = matrix[starts[n] :], factors[starts[n] :]
    x, dense, kept, moved, k = work, work[n:], work[2 * n :], False, 0
    while k < n:
        pivot, largest, solved = diagonal[k], diagonal[k], memory[gradient[k]]
        for entry in range(starts[k], starts[k + 1]):
            j, value = columns[entry], matrix[entry]
            for inner in range(starts[j], starts[j + 1]):
                value -= factors[inner] * dense[columns[inner]]
            factor = value * inverse[j]
            dense[j], factors[entry] = value, factor
            pivot -= factor * value
            solved -= factor * x[j]
            largest = max(largest, factor * factor * diagonal[j])
        for entry in range(starts[k], starts[k + 1]):
            dense[columns[entry]] = 0.0
        if not pivot > _WEAK * largest:
            for j in range(0 if moved else n):
                kept[j] = memory[cells[j]]
            moved = True
            pivot = _refined_pivot(memory, system, k)
        if not _LOST * largest < pivot < INF:
            break
        inverse[k], x[k] = 1 / pivot, solved
        k += 1
    if moved:
        for j in range(n):
            memory[cells[j]] = kept[j]
        run(memory, system.assemble)
        for j in range(n):
            x[j] = memory[gradient[j]]
        solve_lower(x, factors, starts, columns, k)
    return k


@routine
def log_integral(memory: Memory, system: System) -> float:
    """The density's integral over the nodes as a multiple of its present value, up to a constant.

    It is -inf if the matrix is as good as singular.
    """
    run(memory, system.assemble)
    if _factorise(memory, system) < system.n:
        return -INF
    x, inverse, total = system.work, system.factors[system.starts[system.n] :], 0.0
    for k in range(system.n):
        total += x[k] * x[k] * inverse[k] + log(inverse[k])
    return 0.5 * total


@routine
def _all_at_once(memory: Memory, system: System) -> bool:
    """Draw the cells, unless the gradient at their present values is not finite."""
    x, cells, n = system.work, system.cells, system.n
    inverse = system.factors[system.starts[n] :]
    for k in range(n):
        if not abs(x[k]) < INF:
            return False
        x[k] = x[k] * inverse[k] + normal(memory) * sqrt(inverse[k])
    solve_upper(x, system.factors, system.starts, system.columns, n)
    for k in range(n):
        memory[cells[k]] += x[k]
    return True


@routine
def _one_at_a_time(memory: Memory, system: System) -> None:
    """A Gibbs sweep, in which each move changes the derivatives in the nodes that follow it."""
    matrix, starts, columns = system.matrix, system.starts, system.columns
    cells, gradient, n = system.cells, system.gradient, system.n
    diagonal = matrix[starts[n] :]
    for k in range(n - 1, -1, -1):
        step = memory[gradient[k]] / diagonal[k] + normal(memory) / sqrt(diagonal[k])
        if not abs(step) < INF:
            report_fault(memory, cells[k])
            return
        memory[cells[k]] += step
        for entry in range(starts[k], starts[k + 1]):
            memory[gradient[columns[entry]]] -= matrix[entry] * step


@routine
def block_draw(memory: Memory, system: System, failures: Floats) -> None:
    """Draw the nodes at once if the matrix can be factorised, and otherwise one at a time.

    The choice depends on the matrix and not on the nodes' values, so the update is valid.
    `failures` counts the singular matrices after the burn-in, and keeps the first cell to blame.
    """
    run(memory, system.assemble)
    done = _factorise(memory, system)
    if done < system.n and not memory[ADAPTING]:
        if not failures[0]:
            failures[1] = system.cells[done]
        failures[0] += 1
    drawn = False
    if done == system.n:
        drawn = _all_at_once(memory, system)
    if not drawn:
        _one_at_a_time(memory, system)
