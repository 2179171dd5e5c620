"""Reverse-mode automatic differentiation of a program (Griewank and Walther 2008).

The backward pass is itself a program, made by reversing each step. It needs no tape, because no
definition overwrites another's result, so all intermediate values are still in memory.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bugs_cli.jit.autodiff.derivatives import gradient_over_rows
from bugs_cli.jit.autodiff.shadow import Shadow
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.definitions import Definitions
from bugs_cli.jit.ir.expressions import ONE, ZERO, Node, cell, substitute, walk
from bugs_cli.jit.ir.programs import (
    Call,
    Definition,
    Effect,
    Interleaved,
    Kernel,
    Program,
    Step,
    assign,
)


class Adjoints:
    """The gradient of a sum of kernels with respect to the `moving` cells.

    `changing` holds the definitions through which the kernels depend on those cells.
    """

    def __init__(
        self, arena: Arena, moving: np.ndarray, changing: Definitions, kernels: Sequence[Kernel]
    ) -> None:
        self.moving, covered = moving, moving.copy()
        for reader in (*changing, *kernels):
            for cells in reader.reads():
                # A routine adds to the adjoints of all its inputs, even of those that are fixed.
                if isinstance(reader, Call) or moving[cells].any():
                    covered[cells] = True
        self._shadow = Shadow(arena, covered, changing)
        self.cells = self._shadow.layer()

    def of(self, cells: np.ndarray) -> np.ndarray:
        """The cells that hold the adjoints of these cells."""
        return self.cells[self._shadow.places(cells)]

    def clearing(self) -> Kernel:
        return assign(len(self.cells), cell(self.cells), ZERO)

    def _effects(self, value: Node, seed: Node) -> list[Effect]:
        nodes = walk(value)
        leaves = {node for node in nodes if node.op == "cell" and self.moving[node.array].any()}
        inputs = [n for n in nodes if (n.args[1] if n.op == "pick" else n) in leaves]
        derivatives = gradient_over_rows(value, inputs, seed, may_vanish=seed is not ONE)
        return [
            Effect("add", self._shadow.target(node, self.cells), derivative)
            for node, derivative in derivatives.items()
        ]

    def with_slopes(self, kernel: Kernel) -> Kernel:
        """A kernel of one summand, extended to add its derivatives to the adjoints."""
        return Kernel(kernel.rows, [*kernel.effects, *self._effects(kernel.value, ONE)])

    def _reverse(self, definition: Definition) -> Definition:
        if isinstance(definition, Call):
            assert definition.backward is not None
            regions = [*definition.regions("read"), *definition.regions("write")]
            adjoints = [r._replace(starts=self.of(r.starts), role="work") for r in regions]
            args = *definition.args, *definition.backward_args, *adjoints
            call = Call(definition.backward, *args, rows=definition.rows)
            call.operations = 2 * definition.operations
            return call.take(np.arange(call.rows)[::-1])
        ((mode, target, value),) = definition.effects
        effects = [] if mode == "need" else self._effects(value, cell(self.of(target.array)))
        kernel = Kernel(definition.rows, effects, definition.sequential)
        if mode == "set" and value.args:
            kernel = kernel.with_values(substitute(kernel.values, {value: target}))
        return kernel.take(np.arange(kernel.rows)[::-1]) if kernel.sequential else kernel

    def _reverse_step(self, step: Step) -> Step:
        if not isinstance(step, Interleaved):
            return self._reverse(step)
        segments = step.segments[::-1].copy()
        for number, member in enumerate(step.members):
            if isinstance(member, Call) or member.sequential:
                own = segments[:, 0] == number
                segments[own, 1:] = member.rows - segments[own, :0:-1]
        return Interleaved(tuple(map(self._reverse, step.members)), segments)

    def backward(self, forward: Program) -> Program:
        """Steps that pass adjoints from the results of `forward` back to its inputs."""
        return [self._reverse_step(step) for step in reversed(forward)]
