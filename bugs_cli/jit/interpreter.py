"""Runs programs with numpy, for work that is done too seldom to be worth compiling."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from bugs_cli.jit.ir.expressions import Node
from bugs_cli.jit.ir.primitives import evaluate
from bugs_cli.jit.ir.programs import Call, Definition, Interleaved, Kernel, Program, Region

MOST_POISSON = 1e18


def draw(generator: np.random.Generator, op: str, shape: Any, *args: Any) -> np.ndarray:
    """Draws as native code makes them: NaN where the parameters are invalid."""
    if op in ("uniform", "normal"):
        return generator.random(shape) if op == "uniform" else generator.standard_normal(shape)
    first = np.asarray(args[0], float)
    if op == "binomial":
        valid = (first >= 0) & (first <= 1) & (args[1] >= 0) & (args[1] < MOST_POISSON)
        trials = np.where(valid, args[1], 0).astype(np.int64)
        values = generator.binomial(trials, np.where(valid, first, 0), shape)
    else:
        valid = (first >= 0) & (first < MOST_POISSON)
        sample: Any = generator.standard_gamma if op == "gamma" else generator.poisson
        values = sample(np.where(valid, first, 1), shape)
    return np.where(valid, values, np.nan)


def values_of(
    nodes: Iterable[Node],
    memory: np.ndarray,
    generator: np.random.Generator | None = None,
    rows: int = 1,
) -> list[np.ndarray]:
    def impure(op: str, *args: np.ndarray) -> np.ndarray:
        if op == "pick":
            return memory.take(np.nan_to_num(args[0]).astype(np.intp), mode="clip")
        assert generator is not None
        return draw(generator, op, rows, *args[1:])

    return evaluate(nodes, lambda leaf: memory[leaf.array], impure)


def _run_kernel(kernel: Kernel, memory: np.ndarray, generator: Any) -> None:
    effects = [effect for effect in kernel.effects if effect.mode != "need"]
    places = [e.target.args[0] for e in effects if e.target.op == "pick"]
    values = values_of([*(e.value for e in effects), *places], memory, generator, kernel.rows)
    offsets = iter(values[len(effects) :])
    for effect, value in zip(effects, values, strict=False):
        picked = effect.target.op == "pick"
        cells = next(offsets).astype(np.intp) if picked else effect.target.array
        if effect.mode == "set":
            memory[cells] = value if cells.shape else value.flat[-1]
        else:
            np.add.at(memory, np.broadcast_to(cells, kernel.rows), value)


def _run_call(call: Call, memory: np.ndarray, generator: Any) -> None:
    def argument(arg: Any, row: int) -> Any:
        if isinstance(arg, Region):
            return memory[arg.starts[row] :]
        return partial(interpret, arg, generator=generator) if isinstance(arg, list) else arg

    first = [memory] if call.routine.types[0] == "Memory" else []
    for row in range(call.rows):
        call.routine.interpreted(*first, *(argument(arg, row) for arg in call.args))


def _run(definition: Definition, memory: np.ndarray, generator: Any) -> None:
    if isinstance(definition, Call):
        _run_call(definition, memory, generator)
    elif definition.sequential and definition.rows > 1:
        for row in range(definition.rows):
            _run_kernel(definition.take(np.array([row])), memory, generator)
    else:
        _run_kernel(definition, memory, generator)


def interpret(
    program: Program, memory: np.ndarray, generator: np.random.Generator | None = None
) -> None:
    with np.errstate(all="ignore"):
        for step in program:
            if isinstance(step, Interleaved):
                for member, first, end in step.segments:
                    _run(step.members[member].take(np.arange(first, end)), memory, generator)
            else:
                _run(step, memory, generator)


def interpreted_steps(program: Program) -> int:
    """Roughly how many separate evaluations in numpy the program would take."""
    count = 0
    for step in program:
        if isinstance(step, Interleaved):
            narrow = any(isinstance(m, Call) or m.sequential for m in step.members)
            count += sum(m.rows for m in step.members) if narrow else len(step.segments)
        elif isinstance(step, Call):
            count += step.rows * (1 + sum(region.size for region in step.regions("read")) // 16)
        else:
            count += step.rows if step.sequential else 1
    return count
