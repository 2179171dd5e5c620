"""The variables of an elimination: hidden nodes, and the functions of them that are links."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bugs_cli.jit.ir.expressions import Node, cell
from bugs_cli.posterior.supports import Support

# In an expression, the value of variable k is a leaf with the first offset plus k, which no real
# cell has. The second offset gives the position of that value in its domain.
_FIRST_OFFSET, _POSITIONS = 1 << 30, 3 << 29
_MOST_ENTRIES = 1.5e8  # however many nodes there are, since these take gigabytes


class CannotEliminate(Exception):
    """The sum would cost too much, or cannot follow the way that the nodes enter the density."""


class NothingPossible(CannotEliminate):
    """The data rule out every combination of the variables' values."""


class Budget:
    """The entries of tables that may still be built."""

    def __init__(self, entries: float) -> None:
        self.left = min(entries, _MOST_ENTRIES)

    def spend(self, entries: float) -> None:
        self.left -= entries
        if not self.left >= 0:
            raise CannotEliminate


class Function(NamedTuple):
    """`positions` has an axis for each argument, and holds the result's place in its `domain`."""

    positions: np.ndarray
    domain: int


def leaf_of(variables: np.ndarray) -> Node:
    return cell(variables + _FIRST_OFFSET)


def position_of(variables: np.ndarray) -> Node:
    return cell(variables + _POSITIONS)


def is_position(leaf: Node) -> bool:
    return bool(leaf.array.flat[0] >= _POSITIONS)


def is_variable(node: Node) -> bool:
    return node.op == "cell" and node.array.flat[0] >= _FIRST_OFFSET


def numbers_in(leaf: Node, rows: int) -> np.ndarray:
    return np.broadcast_to(leaf.array - (_POSITIONS if is_position(leaf) else _FIRST_OFFSET), rows)


class Variables:
    """Variables are numbered, the hidden nodes first. So are domains, which hold ascending values.

    A link is a variable that is a function of earlier ones. A known value is a variable too, with
    a domain of one.
    """

    def __init__(self, nodes: Support, budget: Budget) -> None:
        self.budget, self.nodes = budget, len(nodes.cells)
        self.domains: list[np.ndarray] = []
        self.functions: list[Function] = []
        self.links: dict[tuple[tuple[int, ...], int], int] = {}  # by arguments and function
        self._numbers: dict[object, int] = {}
        self._constants: dict[int, int] = {}
        if not np.isfinite(nodes.upper - nodes.lower).all():
            raise CannotEliminate
        ranges, which = np.unique(nodes.lower + 1j * nodes.upper, return_inverse=True)
        budget.spend((ranges.imag - ranges.real + 1).sum())
        domains = [self.domain(np.arange(ends.real, ends.imag + 1)) for ends in ranges]
        self.domain_of: list[int] = np.array(domains)[which].tolist()
        self.sizes = [len(self.domains[domain]) for domain in self.domain_of]
        if 0 in self.sizes:
            raise NothingPossible

    def domain(self, values: np.ndarray) -> int:
        number = self._numbers.setdefault(values.tobytes(), len(self.domains))
        if number == len(self.domains):
            self.domains.append(values)
        return number

    def values_of(self, variable: int) -> np.ndarray:
        return self.domains[self.domain_of[variable]]

    def _new(self, domain: int) -> int:
        self.domain_of.append(domain)
        self.sizes.append(len(self.domains[domain]))
        return len(self.sizes) - 1

    def _only(self, domain: int) -> int:
        if domain not in self._constants:
            self._constants[domain] = self._new(domain)
        return self._constants[domain]

    def constant(self, value: float) -> int:
        return self._only(self.domain(np.array([value], float)))

    def function(self, results: np.ndarray) -> int:
        """The number of the function with these results, on an axis for each argument."""
        key = results.shape, results.tobytes()
        if key not in self._numbers:
            values, positions = np.unique(results + 0.0, return_inverse=True)
            self.budget.spend(results.size * len(values))
            self._numbers[key] = len(self.functions)
            self.functions.append(Function(positions.reshape(results.shape), self.domain(values)))
        return self._numbers[key]

    def link(self, arguments: tuple[int, ...], function: int) -> int:
        """The variable for a function of variables, which are in ascending order."""
        if (found := self.links.get((arguments, function))) is not None:
            return found
        positions, domain = self.functions[function]
        if len(self.domains[domain]) == 1:
            return self._only(domain)
        keeps_domain = len(arguments) == 1 and domain == self.domain_of[arguments[0]]
        if keeps_domain and (np.diff(positions) == 1).all():
            return arguments[0]
        self.budget.spend(100)  # for the time that a variable takes
        found = self.links[arguments, function] = self._new(domain)
        return found
