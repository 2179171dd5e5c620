"""Links: variables that are functions of others, and keep the tables small.

A term that reads `prod(away[1:t])` depends on t nodes, but on them only through one value. That
value becomes a chain of links, each a function of the one before and of one node. Terms for
different t share the links, so the sum costs no more than that of a Markov chain.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from bugs_cli.jit.ir.expressions import FOLDS, Node, apply, cells_in, substitute, walk
from bugs_cli.jit.ir.simplify import TESTS
from bugs_cli.posterior.marginal.elimination.grids import Grid
from bugs_cli.posterior.marginal.elimination.variables import (
    Variables,
    is_variable,
    leaf_of,
    numbers_in,
)

# The operations whose operands can be taken in any order, and the one that stands for each.
_ASSOCIATIVE = {"sub": "add", "zmul": "mul"} | {
    op: op for op in ("add", "mul", "max", "min", "and", "or")
}
_WHOLE = {*_ASSOCIATIVE, *TESTS, "neg", "abs", "select", "seam"}
_FEW = 4  # values, or combinations of them


class Links:
    """`tops` gives the last value of each variable whose range has been cut short."""

    def __init__(self, variables: Variables, tops: dict[int, float]) -> None:
        self._variables, self.tops = variables, dict(tops)
        self._pairs: dict[tuple[object, ...], int] = {}

    def function_of(self, value: Node, rows: int) -> list[int]:
        """For each row, the variable that equals an expression of variables."""
        if is_variable(value):
            return numbers_in(value, rows).tolist()
        variables = self._variables
        grid = Grid(variables, value, rows)
        results, owners, _ = grid.entries(grid.examples)
        tables = np.split(
            np.broadcast_to(results.array, len(owners)), np.flatnonzero(np.diff(owners)) + 1
        )
        functions = [
            variables.function(table.reshape([variables.sizes[v] for v in scope]))
            for table, scope in zip(tables, grid.scope_tuples(grid.examples), strict=True)
        ]
        pairs = zip(grid.scope_tuples(), grid.kinds.tolist(), strict=True)
        return [variables.link(scope, functions[kind]) for scope, kind in pairs]

    def _pair(self, op: str, a: int, b: int) -> int:
        variables, (a, b) = self._variables, sorted((a, b))
        # A sum of counts keeps to their window. Its last value stands for all that are larger.
        tops = [self.tops[v] for v in (a, b) if v in self.tops]
        top = max(tops) if tops and op == "add" else math.inf
        # That value is raised by what an operand is sure to add, such as a count that is known.
        first, second = map(variables.values_of, (a, b))
        top = max(top, first[-1] + max(second[0], 0), second[-1] + max(first[0], 0))
        key = op, variables.domain_of[a], variables.domain_of[b], a == b, top
        if key not in self._pairs:
            variables.budget.spend(len(first) * len(second) * max(len(first), len(second)) / 8)
            results = np.minimum(FOLDS[op](first if a == b else first[:, None], second), top)
            self._pairs[key] = variables.function(results.squeeze())
        arguments = tuple(v for v in dict.fromkeys((a, b)) if variables.sizes[v] > 1)
        found = variables.link(arguments, self._pairs[key])
        if (last := variables.values_of(found)[-1]) >= top:
            self.tops[found] = float(last)
        return found

    def chain(self, op: str, operands: Iterable[int]) -> int:
        """Known operands come last, so that chains over the same nodes have the same beginning."""
        sizes = self._variables.sizes
        result, *others = sorted(operands, key=lambda v: (sizes[v] == 1, v))
        for operand in others:
            result = self._pair(op, result, operand)
        return result

    def _size(self, leaf: Node) -> int:
        return max(self._variables.sizes[v] for v in numbers_in(leaf, leaf.array.size).tolist())

    def with_chains(self, root: Node, rows: int) -> Node:
        """Replace each sum or product of whole numbers that hides several variables by a link."""
        while found := self._next_chain(root):
            node, op, linked, others = found
            self._variables.budget.spend(10 * rows * len(linked))
            columns = [self.function_of(operand, rows) for operand in linked]
            result = leaf_of(np.array([self.chain(op, row) for row in zip(*columns, strict=True)]))
            for other in others:
                result = apply("zmul" if op == "mul" else op, result, other)
            (root,) = substitute([root], {node: result})
        return root

    def _next_chain(self, root: Node) -> tuple[Node, str, list[Node], list[Node]] | None:
        """The lowest such node, its operation, and its operands that join the link or do not."""
        nodes = walk(root)
        users: dict[Node, list[Node]] = defaultdict(list)
        whole: set[Node] = set()
        for node in nodes:
            for arg in node.args:
                users[arg].append(node)
            if is_variable(node) or _is_whole(node, whole):
                whole.add(node)
        for node in nodes:
            op = _ASSOCIATIVE.get(node.op)
            if op is None or [_ASSOCIATIVE.get(user.op) for user in users[node]] == [op]:
                continue
            linked, others = list[Node](), list[Node]()
            for operand, source in _operands(node, users):
                leaves = cells_in(operand) if source in whole else []
                # Products of counts have too many values.
                joins = leaves and (op != "mul" or max(map(self._size, leaves)) <= _FEW)
                (linked if joins else others).append(operand)
            if len(linked) > 1 and self._is_worth_a_link(root, node, linked, others):
                return node, op, linked, others
        return None

    def _is_worth_a_link(
        self, root: Node, node: Node, linked: list[Node], others: list[Node]
    ) -> bool:
        inside = cells_in(*linked)
        elsewhere = {*walk(root, stop=lambda n: n is node), *cells_in(*others)}
        return len(set(inside) - elsewhere) > 1 and math.prod(map(self._size, inside)) > _FEW


def _is_whole(node: Node, whole: set[Node]) -> bool:
    if node.op == "const":
        return bool((np.isfinite(node.array) & (node.array == np.rint(node.array))).all())
    return node.op in _WHOLE and whole.issuperset(node.args)


def _operands(top: Node, users: dict[Node, list[Node]]) -> list[tuple[Node, Node]]:
    """Each operand of a run of like operations, with its sign, and as it stands."""
    found, waiting = [], [(top, False)]
    while waiting:
        node, negated = waiting.pop()
        is_alike = _ASSOCIATIVE.get(node.op) == _ASSOCIATIVE[top.op]
        if node is top or (is_alike and len(users[node]) == 1):
            waiting += [(node.args[1], negated != (node.op == "sub")), (node.args[0], negated)]
        else:
            found.append((-node if negated else node, node))
    return found
