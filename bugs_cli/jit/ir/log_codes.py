"""Numbers too near 0 or 1 for a double, stored as a code for the log of their distance from there.

Within a tiny distance `edge` of 0 or 1, no sum or printed figure can tell one double from another.
Those doubles are therefore reused as codes: a true distance d is stored as a distance that is
linear in log(-log d). The code keeps the order of values. It needs no second cell, so it survives
copying, indexing at run time and snapshots. Draws that users see are decoded to plain numbers.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from bugs_cli.jit.ir.expressions import Node, apply, select

_LEAST = 2.0**-13  # the gap between 1 and the double before it, as a fraction of NEAR_1.edge


class Code(NamedTuple):
    edge: float
    span: float  # the codes reach down to a log distance of exp(span) * log(edge)

    def covers(self, log_distance: Node) -> Node:
        return log_distance < math.log(self.edge)

    def encode(self, log_distance: Node) -> Node:
        depth = apply("log", log_distance * (1 / math.log(self.edge))) * (1 / self.span)
        return self.edge * apply("max", 1 - depth, _LEAST)

    def decode(self, distance: Node, plain_log: Node) -> Node:
        depth = 1 - distance * (1 / self.edge)
        coded = math.log(self.edge) * apply("exp", self.span * depth)
        return select((distance > 0) & (distance < self.edge), coded, plain_log)


# Near 0 a logarithm keeps 13 digits. Near 1 there are 8,192 doubles, and it is within 0.25%.
NEAR_0, NEAR_1 = Code(1e-280, 100.0), Code(2.0**-40, 36.0)


def near_0(x: Node, log_x: Node) -> Node:
    return select(NEAR_0.covers(log_x), NEAR_0.encode(log_x), x)


def near_1(x: Node, log_complement: Node) -> Node:
    return select(NEAR_1.covers(log_complement), 1 - NEAR_1.encode(log_complement), x)


def log_near_0(x: Node) -> Node:
    return NEAR_0.decode(x, apply("log", x))


def log_near_1(x: Node) -> Node:
    """log(1 - x)"""
    return NEAR_1.decode(1 - x, apply("log1p", -x))


# The partials are such that the chain rule, through a code and back to its logarithm, gives 1.


def near_0_partials(result: Node, x: Node, log_x: Node) -> list[Node]:
    return [select(NEAR_0.covers(log_x), 0, 1), select(NEAR_0.covers(log_x), result, 0)]


def near_1_partials(result: Node, x: Node, log_complement: Node) -> list[Node]:
    covered = NEAR_1.covers(log_complement)
    return [select(covered, 0, 1), select(covered, result - 1, 0)]
