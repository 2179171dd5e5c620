"""Routines: small functions in a subset of Python that also compile to native code.

The subset has `int`, `float`, `bool` and the array types below; assignment, `if`, `while`,
`for` over `range`; arithmetic and comparison; `x[i]`, `x[i:]` for a pointer further on and
`x[i : i + WIDTH]` for a vector of lanes, with `.sum()` and `exp`; constants of the routine's
module; and calls of other routines, of `abs`, `min`, `max`, `int`, `float`, of the functions here,
and of a `blas.Fortran`.
An argument may be a `record`, whose fields have these types. A routine reads the fields or passes
the record on, and native code takes each field as an argument of its own.
Nothing is bounds-checked: callers size the arrays, and routines check what they read from them.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, TypeVar, dataclass_transform

import numpy as np

Record = TypeVar("Record")

WIDTH = 8
MOST_LANES = 4 * WIDTH  # a kernel may read this far past its last row, so its arrays are padded

Floats = np.ndarray  # float64
Constants = np.ndarray  # float64, held outside the memory and never written to
Ints = np.ndarray  # int32, and never written to by a routine that is a step of a program
Memory = np.ndarray  # the whole memory: a program passes it by itself, as the first argument
Steps = Any  # a program, to be given to `run`

exp, log, log1p, expm1, sqrt, floor = np.exp, np.log, np.log1p, np.expm1, np.sqrt, np.floor
sin, cos = np.sin, np.cos
INF, NAN = float("inf"), float("nan")

# The first cells of every memory: three random streams, a fault report, the offset of a spare cell
# at the end, to which an index that is out of bounds is sent, and four for whoever runs the code.
# The streams serve the samplers, the forward draws, and the draws of nodes that are summed out.
MAIN_STREAM, SIDE_STREAM, SUMMED_STREAM = range(STREAMS := 3)
FAULT, FAULT_CELL, LAST_CELL = range(STREAMS, STREAMS + 3)
CALLERS_CELLS = range(LAST_CELL + 1, RESERVED_CELLS := 10)


class Routine:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.name = f"{function.__module__}.{function.__name__}"
        self.params: dict[str, str] = {}  # the type of each native argument
        self.records: dict[str, Any] = {}  # the class of each argument that is a record
        for name, kind in function.__annotations__.items():
            if is_dataclass(named := function.__globals__.get(kind)):
                self.records[name] = named
                self.params |= {f"{name}.{field.name}": str(field.type) for field in fields(named)}
            elif name != "return":
                self.params[name] = kind
        self.types = list(self.params.values())

    def __call__(self, *args: Any) -> Any:
        """Run as plain Python. `codegen.native.call_routine` runs it natively."""
        return self.function(*args)

    def interpreted(self, *args: Any) -> Any:
        """Run as plain Python on the arguments of native code, which spell records out."""
        given = dict(zip(self.params, args, strict=True))
        for name, kind in self.records.items():
            given[name] = kind(*(given.pop(f"{name}.{field.name}") for field in fields(kind)))
        return self.function(**given)


def routine(function: Callable[..., Any]) -> Routine:
    """Mark a function of the subset. Its module needs `from __future__ import annotations`."""
    return Routine(function)


@dataclass_transform()
def record(kind: type[Record]) -> type[Record]:
    """A dataclass without comparison or repr, which would double the time to define it."""
    return dataclass(eq=False, repr=False)(kind)


def _native_only(*_: Any) -> Any:
    raise NotImplementedError("this function exists in native code only")


def run(memory: Memory, steps: Steps) -> None:
    """Run a program. In plain Python, `steps` is a function of the memory."""
    steps(memory)


# Draws from the main stream: uniform(memory), normal(memory), exponential(memory),
# gamma(memory, shape).
uniform = normal = exponential = gamma = _native_only


def lanes(value: float) -> np.ndarray:
    return np.full(WIDTH, value)


def padded(size: int) -> int:
    return -(-size // WIDTH) * WIDTH


@routine
def dot(a: Floats, b: Floats, size: int) -> float:
    whole = size - size % WIDTH
    result = 0.0
    if whole:
        sums = lanes(0.0)
        for i in range(0, whole, WIDTH):
            sums += a[i : i + WIDTH] * b[i : i + WIDTH]
        result = sums.sum()
    for i in range(whole, size):
        result += a[i] * b[i]
    return result


@routine
def axpy(y: Floats, factor: float, x: Floats, size: int) -> None:
    """y += factor * x"""
    whole = size - size % WIDTH
    for i in range(0, whole, WIDTH):
        y[i : i + WIDTH] += factor * x[i : i + WIDTH]
    for i in range(whole, size):
        y[i] += factor * x[i]
