"""Functions that rest on the spectrum of a matrix."""

from __future__ import annotations

import numpy as np

from bugs_cli.jit.traced import Value, arena_of
from bugs_cli.library.functions.base import function
from bugs_cli.library.functions.matrix import SYMMETRIC, square
from bugs_cli.library.linalg import eigen
from bugs_cli.library.neighbours import spectrum_of
from bugs_cli.library.parameters import Misuse


@function("eigen.vals", axes=(2,), rules=(SYMMETRIC,))
def eigenvalues(a: Value) -> Value:
    """The eigenvalues of a symmetric matrix, in ascending order."""
    return eigen.eigenvalues(square("eigen.vals", a))


@function("mexp", axes=(2,))
def mexp(a: Value) -> Value:
    """The matrix exponential."""
    return eigen.exponential(square("mexp", a))


def _spectrum(name: str, *args: Value) -> np.ndarray:
    if arena_of(*args) is not None:
        raise Misuse(f"the arguments of {name} must be data")
    return spectrum_of(*args)


@function("min.bound", axes=(1, 1, 1, 1))
def min_bound(c: Value, adj: Value, num: Value, m: Value) -> Value:
    """The lower limit of gamma in `car.proper`."""
    return 1 / _spectrum("min.bound", c, adj, num, m)[:, 0]


@function("max.bound", axes=(1, 1, 1, 1))
def max_bound(c: Value, adj: Value, num: Value, m: Value) -> Value:
    """The upper limit of gamma in `car.proper`."""
    return 1 / _spectrum("max.bound", c, adj, num, m)[:, -1]
