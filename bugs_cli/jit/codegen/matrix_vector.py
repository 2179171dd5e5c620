"""A kernel that multiplies a vector by a constant matrix, or by its transpose, as a routine.

As a kernel, such a product reads two offsets for each element, and adds its results one by one.
"""

from __future__ import annotations

import numpy as np

from bugs_cli.jit.ir.programs import Call, Kernel, Step
from bugs_cli.jit.passes.streamline import as_product
from bugs_cli.jit.routines import INF, Constants, Ints, Memory, axpy, dot, routine


@routine
def _times(
    memory: Memory, matrix: Constants, lines: Ints, m: int, first: int, n: int, absorbs: int
) -> None:
    for i in range(m):
        total = dot(matrix[i * n :], memory[first:], n)
        if absorbs and total != total:
            total = 0.0
            for j in range(n):
                if matrix[i * n + j] != 0.0:
                    total += matrix[i * n + j] * memory[first + j]
        memory[lines[i]] += total


@routine
def _transposed_times(
    memory: Memory, matrix: Constants, lines: Ints, m: int, first: int, n: int, absorbs: int
) -> None:
    for i in range(m):
        factor = memory[lines[i]]
        if absorbs and not abs(factor) < INF:
            for j in range(n):
                if matrix[i * n + j] != 0.0:
                    memory[first + j] += matrix[i * n + j] * factor
        else:
            axpy(memory[first:], factor, matrix[i * n :], n)


def lowered(step: Step) -> Step:
    if not isinstance(step, Kernel) or (product := as_product(step)) is None:
        return step
    matrix, lines, run, is_transposed = product
    sizes = len(lines), int(run[0]), len(run), int(step.value.op == "zmul")
    return Call(_transposed_times if is_transposed else _times, matrix, np.array(lines), *sizes)
