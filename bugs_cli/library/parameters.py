"""What a distribution or a function requires of its arguments."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

from bugs_cli.jit.traced import Value


class Domain(NamedTuple):
    """The values that each element of a parameter may take."""

    words: str  # completes "must be ..."
    lower: float = -math.inf
    upper: float = math.inf
    open_below: bool = False
    whole: bool = False


REAL = Domain("a finite number")
POSITIVE = Domain("positive", 0, open_below=True)
NON_NEGATIVE = Domain("zero or more", 0)
PROBABILITY = Domain("between 0 and 1", 0, 1)
COUNT = Domain("a whole number, zero or more", 0, whole=True)


class Param(NamedTuple):
    """`axes` has a letter for each axis; one letter is one size throughout a distribution."""

    name: str
    domain: Domain = REAL
    axes: str = ""
    fixed: bool = False  # must be data, and so always arrives as a numpy array


class Rule(NamedTuple):
    """A condition on several values together. `holds` computes or traces a truth for each row.

    Data that break it are an error. Where unknown nodes do, the point is "impossible", which
    needs no test of its own if that is "implied" by an undefined density. A rule that no unknown
    could meet by chance, such as symmetry, makes it an "error" for them too.
    """

    words: str  # such as "the lower limit must be below the upper"
    holds: Callable[..., Value]
    broken: Literal["impossible", "implied", "error"] = "impossible"


class Misuse(Exception):
    """Arguments that a function or a distribution cannot take; the graph adds the place."""
