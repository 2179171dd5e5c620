"""Terms as sums of coefficient times basis, where a basis is a function of one moving cell.

This is how conjugacy is found: not from the names of distributions, but from the algebra.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bugs_cli.jit.ir.expressions import ONE, ZERO, Node, apply, select, substitute, symbol, walk
from bugs_cli.jit.passes.intervals import Intervals

X = symbol("value")
# Each logarithm as it is read from a plain value, and from a coded one.
LOGS = apply("log", X), apply("log_near_0", X)
LOG_COMPLEMENTS = apply("log", 1 - X), apply("log_near_1", X)
# X's present value, and the step from it. An expansion about that point avoids cancellation.
ORIGIN, STEP = symbol("origin"), symbol("step")

_DEEPEST, _MOST_PARTS, _MOST_SPLITS = 150, 24, 40
Powers = tuple[tuple[Node, float], ...]  # a product of powers of functions of X or STEP
Key = tuple[Node | None, Powers]  # what X refers to, and the basis; (None, ()) is the constant
CONSTANT: Key = (None, ())


class Expansion(NamedTuple):
    parts: dict[Key, Node]
    rest: Node = ZERO  # whatever has no such form


def basis_of(powers: Powers) -> Node:
    product = ONE
    for atom, power in powers:
        product = product * apply("pow", atom, power)
    return product


def depth_of(root: Node) -> int:
    depths: dict[Node, int] = {}
    for node in walk(root):
        depths[node] = 1 + max((depths[arg] for arg in node.args), default=0)
    return depths[root]


def _scaled(expansion: Expansion, scale: Callable[[Node], Node]) -> Expansion:
    rest = expansion.rest
    parts = {key: scale(coefficient) for key, coefficient in expansion.parts.items()}
    return Expansion(parts, rest if rest is ZERO else scale(rest))


def _combined(a: Expansion, b: Expansion, combine: Callable[[Node, Node], Node]) -> Expansion:
    keys = {**a.parts, **b.parts}
    parts = {key: combine(a.parts.get(key, ZERO), b.parts.get(key, ZERO)) for key in keys}
    return Expansion(parts, combine(a.rest, b.rest))


def _centred(expansion: Expansion) -> Expansion:
    """The same sum, in bases that are 0 at the cell's present value."""
    parts = {CONSTANT: expansion.parts.get(CONSTANT, ZERO)}
    for (reference, powers), coefficient in expansion.parts.items():
        if reference is None:
            continue
        basis = basis_of(powers)
        (now,) = substitute([basis], {X: reference, ORIGIN: reference, STEP: ZERO})
        if now is not ZERO:
            parts[CONSTANT] = parts[CONSTANT] + apply("zmul", coefficient, now)
            powers = ((_change_in(basis), 1),)
        parts[reference, powers] = parts.get((reference, powers), ZERO) + coefficient
    return Expansion(parts)


def _change_in(basis: Node) -> Node:
    (before,) = substitute([basis], {X: ORIGIN, STEP: ZERO})
    if basis.op == "exp" and before is ONE:
        return apply("expm1", basis.args[0])
    return STEP if basis is X else basis - before


def _product(a: Expansion, b: Expansion) -> Expansion | None:
    if a.rest is not ZERO or b.rest is not ZERO or len(a.parts) * len(b.parts) > _MOST_PARTS:
        return None
    if len(a.parts) > 1 and len(b.parts) > 1:
        # Multiplied out about 0, the square of a small residual is a difference of huge numbers.
        a, b = _centred(a), _centred(b)
    parts: dict[Key, Node] = {}
    for (first, these), left in a.parts.items():
        for (second, those), right in b.parts.items():
            if first and second and first is not second:
                return None
            powers = dict(these)
            for atom, power in those:
                powers[atom] = powers.get(atom, 0) + power
            kept = tuple(sorted((p for p in powers.items() if p[1]), key=lambda p: repr(p[0])))
            key = (first or second, kept) if kept else CONSTANT
            parts[key] = parts.get(key, ZERO) + left * right
    return Expansion(parts)


class Expander:
    def __init__(
        self, moving: np.ndarray, direct: np.ndarray, intervals: Intervals, by_steps: bool
    ) -> None:
        """`direct` marks the block's own cells, and the hubs that lead to no other moving cell.

        With `by_steps` the bases are functions of STEP. Otherwise they are functions of X, and the
        block's cells must not be negative.
        """
        self.moving, self.direct = moving, direct
        self.intervals, self.by_steps = intervals, by_steps
        self._active: dict[Node, bool] = {}
        self._done: dict[Node, Expansion] = {}
        self._splits = 0

    def __call__(self, root: Node) -> Expansion:
        """The expansion of an expression, less its constant part."""
        self._splits = 0
        if depth_of(root) > _DEEPEST:
            return Expansion({}, root)
        parts, rest = self.expand(root)
        return Expansion({k: c for k, c in parts.items() if k[0] and c is not ZERO}, rest)

    def active(self, node: Node) -> bool:
        """Whether the node depends on a moving cell."""
        if node not in self._active:
            own = node.op == "cell" and bool(self.moving[node.array].any())
            self._active[node] = own or any([self.active(arg) for arg in node.args])
        return self._active[node]

    def is_reference(self, node: Node) -> bool:
        """Whether the node is a cell of the block, perhaps chosen at run time."""
        if node.op == "cell":
            return bool(self.direct[node.array].all())
        if node.op not in ("pick", "select") or self.active(node.args[0]):
            return False
        return all(map(self.is_reference, node.args[1:]))

    def expand(self, node: Node) -> Expansion:
        if node not in self._done:
            if not self.active(node):
                found = Expansion({CONSTANT: node})
            elif not self.is_reference(node):
                found = self._by_rule(node) or self._as_atom(node) or self._by_cases(node)
            elif self.by_steps:
                found = Expansion({CONSTANT: node, (node, ((STEP, 1),)): ONE})
            else:
                found = Expansion({(node, ((X, 1),)): ONE})
            self._done[node] = found
        return self._done[node]

    def _by_rule(self, node: Node) -> Expansion | None:
        op, a, b = node.op, *(node.args[k] if node.args else node for k in (0, -1))
        if op in ("add", "sub"):
            return _combined(self.expand(a), self.expand(b), lambda x, y: apply(op, x, y))
        if op == "neg":
            return _scaled(self.expand(a), lambda x: -x)
        if op == "select" and not self.active(a):
            yes, no = map(self.expand, node.args[1:])
            return _combined(yes, no, lambda x, y: select(a, x, y))
        if op in ("mul", "zmul") and not self.active(a):
            return _scaled(self.expand(b), lambda x: apply(op, a, x))
        if op in ("mul", "zmul", "div") and not self.active(b):
            return _scaled(self.expand(a), lambda x: apply(op, x, b))
        if op == "mul":  # in a product of bases, a 0 would no longer absorb the other factor
            return _product(self.expand(a), self.expand(b))
        if op == "div":
            inverse = self._power(b, -1)
            return inverse and _product(self.expand(a), inverse)
        if op == "sqrt" or (op == "pow" and b.number is not None):
            return self._power(a, 0.5 if b.number is None else b.number)
        if op == "log":
            return self._logarithm(a)
        return self._exponential(a) if op == "exp" else None

    def _monomial(self, node: Node) -> tuple[Node, Powers, Node] | None:
        """The node as a coefficient times powers of positive functions of one cell, if it is so."""
        parts, rest = self.expand(node)
        if rest is not ZERO or len(parts) != 1:
            return None
        (((reference, powers), coefficient),) = parts.items()
        positive = all(atom.op == "exp" or (atom is X and not self.by_steps) for atom, _ in powers)
        return (reference, powers, coefficient) if reference and positive else None

    def _power(self, node: Node, exponent: float) -> Expansion | None:
        if (found := self._monomial(node)) is None:
            return None
        reference, powers, coefficient = found
        raised = tuple((atom, power * exponent) for atom, power in powers)
        return Expansion({(reference, raised): apply("pow", coefficient, exponent)})

    def _logarithm(self, node: Node) -> Expansion | None:
        if (found := self._monomial(node)) is None:
            return None
        reference, powers, coefficient = found
        parts: dict[Key, Node] = {
            (reference, ((apply("log", atom), 1),)): ONE * power for atom, power in powers
        }
        return Expansion({CONSTANT: apply("log", coefficient), **parts})

    def _exponential(self, node: Node) -> Expansion | None:
        parts, rest = self.expand(node)
        varying = [(key, rate) for key, rate in parts.items() if key[0]]
        if rest is not ZERO or len(varying) != 1:
            return None
        (((reference, powers), rate),) = varying
        if powers != ((STEP, 1),) or rate.shape:
            return None
        atom = apply("exp", rate * STEP)
        return Expansion({(reference, ((atom, 1),)): apply("exp", parts.get(CONSTANT, ZERO))})

    def _as_atom(self, node: Node) -> Expansion | None:
        """The node as a basis of its own, if it is the same function of one cell in every row."""
        ends = walk(node, stop=lambda n: not self.active(n) or self.is_reference(n))
        references = [n for n in ends if self.active(n) and self.is_reference(n)]
        others = [n for n in ends if not self.active(n)]
        hidden = any(n.op in ("cell", "pick") and n not in references + others for n in ends)
        if len(references) != 1 or hidden or any(n.shape for n in others):
            return None
        choices = (n for n in ends if n.op == "select" and n not in references + others)
        if any(not self.active(choice.args[0]) for choice in choices):
            return None
        (atom,) = substitute([node], {references[0]: X})
        return Expansion({(references[0], ((atom, 1),)): ONE})

    def _by_cases(self, node: Node) -> Expansion:
        """Expand for each outcome of a condition that does not depend on the block."""
        self._splits += 1
        inside = walk(node, stop=lambda n: not self.active(n) or self.is_reference(n))
        for part in inside if self._splits <= _MOST_SPLITS else ():
            if self.active(part):
                if part.op != "select" or self.active(part.args[0]) or self.is_reference(part):
                    continue
                condition, *sides = part.args
            elif self.intervals(part) == (0, 1) and part in self.intervals.whole:
                condition, sides = part, [ONE, ZERO]
            else:
                continue
            yes, no = (self.expand(substitute([node], {part: side})[0]) for side in sides)
            if yes.rest is ZERO and no.rest is ZERO:
                return _combined(yes, no, lambda x, y, c=condition: select(c, x, y))  # type: ignore[misc]
            break
        return Expansion({}, node)
