"""An expression in terms of the logarithms that its coded cells keep.

A code is itself a tiny number, so it can stand for the true value in a sum with an ordinary one. It
cannot under a logarithm or a small power, or in a ratio to another code. Those are computed from
the decoded logarithms, which are followed through products, powers, choices and sums.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import NamedTuple

from bugs_cli.jit.ir.expressions import ONE, ZERO, Node, apply, select, total, walk
from bugs_cli.jit.ir.log_codes import NEAR_0
from bugs_cli.jit.ir.primitives import exp, log, zmul
from bugs_cli.posterior.coded_cells import DECODING, Codes

PRODUCTS = ("mul", "zmul", "div")


class Scaled(NamedTuple):
    """A value as `factor * exp(exponent)`, where only the exponent can be extreme."""

    factor: Node
    exponent: Node

    @property
    def log(self) -> Node:
        return log(self.factor) + self.exponent

    @property
    def value(self) -> Node:
        return zmul(self.factor, exp(self.exponent))

    def over(self, other: Scaled) -> Scaled:
        return Scaled(self.factor / other.factor, self.exponent - other.exponent)


def _sum(parts: Sequence[Scaled]) -> Scaled:
    """A log-sum-exp. The largest exponent cancels out, and so needs no derivative."""
    exponents = [
        exponent if factor is ONE else select(apply("eq", factor, 0), -math.inf, exponent)
        for factor, exponent in parts
    ]
    largest = apply("seam", apply("max", reduce(partial(apply, "max"), exponents), -1e300))
    return Scaled(total(zmul(factor, exp(power - largest)) for factor, power in parts), largest)


def _addends(root: Node) -> list[Node]:
    found, waiting = [], [root]
    while waiting:
        node = waiting.pop()
        if node.op == "add":
            waiting += node.args
        else:
            found.append(node)
    return found


def _complemented(node: Node) -> Node | None:
    """x, if the node is 1 - x."""
    return node.args[1] if node.op == "sub" and node.args[0] is ONE else None


def _probability_of_hazard(node: Node) -> Node:
    """p, if the node is -log(1 - p), which a tiny p equals. Otherwise 0."""
    for op in ("neg", "log1p", "neg"):
        node = node.args[0] if node.op == op else ZERO
    return node


class Reading:
    """One expression in terms of the decoded logarithms.

    `exact` has the new form of each of its nodes. `extreme` has the nodes that may underflow, each
    with a function that builds its `Scaled` form.
    """

    def __init__(self, codes: Codes, root: Node, sums: bool, stored: bool = False) -> None:
        """Without `sums`, the log of a sum stays plain. A `stored` value has unknown readers."""
        self.codes, self.sums, self.stored = codes, sums, stored
        self.exact: dict[Node, Node] = {}
        self.extreme: dict[Node, Callable[[], Scaled]] = {}
        self._scaled: dict[Node, Scaled] = {}
        self._summed: set[Node] = set()
        for node in walk(root):
            if (form := self._form(node)) is not None:
                self.extreme[node] = form
            if node.op == "add" or codes.log_of_sum(node) or not self._summed.isdisjoint(node.args):
                self._summed.update([node] if form else [])
            self.exact[node] = self._exact(node) if node.args else node

    def scaled(self, node: Node) -> Scaled:
        if node not in self._scaled:
            form = self.extreme.get(node)
            self._scaled[node] = form() if form else Scaled(self.exact[node], ZERO)
        return self._scaled[node]

    def coded(self, node: Node) -> Node:
        """The node as it is to be stored. A large factor or a root may make it ordinary again."""
        scaled = self.scaled(node)
        is_tiny = apply("seam", scaled.exponent < 0.4 * math.log(NEAR_0.edge))
        return apply("near_0", select(is_tiny, scaled.value, self.exact[node]), scaled.log)

    def _form(self, node: Node) -> Callable[[], Scaled] | None:
        op, args = node.op, node.args
        if (log_of_sum := self.codes.log_of_sum(node)) is not None:
            return lambda: Scaled(ONE, log_of_sum)
        if op in ("cell", "pick"):
            return self._decoded(node, 0)
        if (x := _complemented(node)) is not None:
            return self._complement(x)
        if op == "exp" and self.exact[args[0]] is not args[0]:
            return lambda: Scaled(ONE, self.exact[args[0]])
        extreme = [arg in self.extreme for arg in args]
        if op == "add" and all(extreme):
            return lambda: _sum(list(map(self.scaled, _addends(node))))
        if op in ("min", "max") and all(extreme) and self._are_not_negative(*args):
            return lambda: Scaled(ONE, apply(op, *(self.scaled(arg).log for arg in args)))
        if op in PRODUCTS and any(extreme):
            return partial(self._product, node)
        if op in ("sqrt", "pow") and extreme[0]:
            return partial(self._power, node)
        if op == "select" and any(extreme[1:]):
            return lambda: self._choice(args[0], *map(self.scaled, args[1:]))
        return None

    def _are_not_negative(self, *nodes: Node) -> bool:
        return all(self.codes.intervals(node)[0] >= 0 for node in nodes)

    def _decoded(self, reference: Node, end: int) -> Callable[[], Scaled] | None:
        """The form of the distance from 0 or 1."""
        if not self.codes.is_coded(reference, end):
            return None
        return lambda: Scaled(ONE, apply(DECODING[end], self.exact[reference]))

    def _product(self, node: Node) -> Scaled:
        a, b = map(self.scaled, node.args)
        if node.op == "div":
            return a.over(b)
        return Scaled(apply(node.op, a.factor, b.factor), a.exponent + b.exponent)

    def _power(self, node: Node) -> Scaled:
        factor, exponent = self.scaled(node.args[0])
        power = 0.5 if node.op == "sqrt" else self.exact[node.args[1]]
        return Scaled(ONE if factor is ONE else apply("pow", factor, power), zmul(power, exponent))

    def _choice(self, condition: Node, yes: Scaled, no: Scaled) -> Scaled:
        return Scaled(*(select(self.exact[condition], *pair) for pair in zip(yes, no, strict=True)))

    def _complement(self, x: Node) -> Callable[[], Scaled] | None:
        """The form of 1 - x."""
        if x.op in ("cell", "pick") and (form := self._decoded(x, 1)):
            return form
        if x.op == "cell" and self.sums and (others := self.codes.rest_of_simplex(x)):
            return lambda: _sum([Scaled(ONE, apply("log_near_0", other)) for other in others])
        if x.op == "select" and any(forms := list(map(self._complement, x.args[1:]))):
            sides = zip(forms, x.args[1:], strict=True)
            plain = [form or partial(Scaled, 1 - self.exact[side], ZERO) for form, side in sides]
            return lambda: self._choice(x.args[0], *(form() for form in plain))
        if x.op == "div" and x.args[1].op == "add" and x.args[1] in self.extreme:
            share, whole = x.args
            if share in (rest := _addends(whole)):
                rest.remove(share)
                return lambda: _sum(list(map(self.scaled, rest))).over(self.scaled(whole))
        return None

    def _exact(self, node: Node) -> Node:
        op, a, b = node.op, node.args[0], node.args[-1]
        if op == "log" and a in self.extreme and (self.sums or a not in self._summed):
            return self.scaled(a).log
        if op == "log" and (p := _probability_of_hazard(a)) in self.extreme:
            tiny = apply("seam", self.exact[p] < 1e-20)
            return select(tiny, self.scaled(p).log, log(self.exact[a]))
        if op == "log1p" and a.op == "neg" and (form := self._complement(a.args[0])):
            return form().log
        if node in self.extreme and (
            (op == "div" and a in self.extreme and b in self.extreme)
            or (op == "pow" and not self.codes.intervals(b)[0] >= 1)
        ):
            return self.scaled(node).value
        if node in self.extreme and op == "sub" and self.stored:
            return apply("max", self.scaled(node).value, NEAR_0.edge)
        return apply(op, *(self.exact[arg] for arg in node.args))
