"""Eliminating variables from tables of nodes, which leaves a circuit of sums of products.

A table is some consecutive nodes of the circuit, its block, and a layout that puts them on a grid.
An operation on two tables is worked out once for each pair of layouts, and enters the circuit once
for each pair of blocks. So histories that end alike share their sums, and identical ones cost
nothing more.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from bugs_cli.jit.grouping import groups_of
from bugs_cli.posterior.marginal.elimination.ordering import elimination_order
from bugs_cli.posterior.marginal.elimination.tables import Tables
from bugs_cli.posterior.marginal.elimination.variables import NothingPossible, Variables

_ONES = 0  # the block of a table that only says what is possible


class Table(NamedTuple):
    scope: tuple[int, ...]
    layout: int
    block: int


class _Pattern(NamedTuple):
    """Each result sums `counts` products, of a `left` and a `right` place in the operands' blocks.

    If `copies` is 0 or 1, the results are just nodes of that operand, in another layout.
    """

    layout: int
    copies: int | None
    counts: np.ndarray
    left: np.ndarray
    right: np.ndarray


class Circuit:
    """The first `weights` nodes are those of the tables. The others are sums, in an order to run.

    Sum k is over the edges from `ends[k]` to `ends[k + 1]`, of node `left` times node `right`. The
    whole is the product of the `roots`, each to the power of its `repeats`. `steps` has each
    variable, in the order of elimination, with two tables whose product is its conditional.
    """

    def __init__(self, variables: Variables, tables: Tables) -> None:
        self._budget, self.weights = variables.budget, tables.count
        self.layouts: list[np.ndarray] = []
        self._layout_numbers: dict[object, int] = {}
        self._patterns: list[_Pattern] = []
        self._pattern_numbers: dict[object, int] = {}
        self._blocks: dict[tuple[int, int, int], int] = {}  # by pattern and the operands' blocks
        self._depths = [0] * (1 + len(tables.firsts))
        self.steps: list[tuple[int, Table, Table]] = []
        self.finished: list[tuple[int, Table]] = []  # each last variable, and its sum
        self._eliminate(variables, self._first_tables(variables, tables))
        self._lay_out([0, *tables.firsts])

    def _layout(self, slots: np.ndarray) -> int:
        key = slots.shape, slots.tobytes()
        if key not in self._layout_numbers:
            if slots.max() < 0:
                raise NothingPossible
            self._layout_numbers[key] = len(self.layouts)
            self.layouts.append(slots)
        return self._layout_numbers[key]

    def _first_tables(self, variables: Variables, tables: Tables) -> list[Table]:
        layouts = list(map(self._layout, tables.layouts))
        pairs = zip(tables.scopes, tables.kinds, strict=True)
        found = [Table(scope, layouts[kind], kind + 1) for scope, kind in pairs]
        layouts = []
        for positions, domain in variables.functions:
            holds = positions[..., None] == np.arange(len(variables.domains[domain]))
            layouts.append(self._layout(holds.astype(np.int32) - 1))
        for (arguments, function), result in variables.links.items():
            found.append(Table((*arguments, result), layouts[function], _ONES))
        read = {variable for table in found for variable in table.scope}
        for variable, size in enumerate(variables.sizes):
            if size > 1 and variable not in read:  # such as a node that is uniform on 0 and 1
                found.append(Table((variable,), self._layout(np.zeros(size, np.int32)), _ONES))
        return found

    def _eliminate(self, variables: Variables, tables: list[Table]) -> None:
        order = elimination_order(
            (table.scope for table in tables), variables.sizes, variables.nodes
        )
        rank = {variable: place for place, variable in enumerate(order)}
        buckets: dict[int, list[Table]] = defaultdict(list)
        one = Table((), self._layout(np.zeros((), np.int32)), _ONES)

        for table in tables:
            buckets[min(table.scope, key=rank.__getitem__)].append(table)
        for variable in order:
            powers = [self._power(*pair) for pair in Counter(buckets.pop(variable)).items()]
            *others, last = sorted(powers, key=lambda t: (self.layouts[t.layout].size, t.block))
            product = others[0] if others else one
            for other in others[1:]:
                product = self._product(product, other)
            self.steps.append((variable, product, last))
            if (table := self._product(product, last, variable)).scope:
                buckets[min(table.scope, key=rank.__getitem__)].append(table)
            else:
                self.finished.append((variable, table))

    def _power(self, table: Table, exponent: int) -> Table:
        if exponent == 1:
            return table
        half = self._power(table, exponent // 2)
        square = self._product(half, half)
        return self._product(square, table) if exponent % 2 else square

    def _product(self, a: Table, b: Table, summed: int = -1) -> Table:
        """Their product, summed over one variable or over none."""
        union = sorted({*a.scope, *b.scope})
        roles = tuple([(v in a.scope, v in b.scope, v == summed) for v in union])
        key = a.layout, b.layout, a.block == _ONES, b.block == _ONES, roles
        if (number := self._pattern_numbers.get(key)) is None:
            number = self._pattern_numbers[key] = len(self._patterns)
            self._patterns.append(self._pattern(a, b, roles))
        pattern, scope = self._patterns[number], tuple([v for v in union if v != summed])
        if pattern.copies is not None:
            return Table(scope, pattern.layout, (a, b)[pattern.copies].block)
        if (block := self._blocks.get((number, a.block, b.block))) is None:
            self._budget.spend(len(pattern.left))
            block = self._blocks[number, a.block, b.block] = len(self._depths)
            self._depths.append(1 + max(self._depths[a.block], self._depths[b.block]))
        return Table(scope, pattern.layout, block)

    def _pattern(self, a: Table, b: Table, roles: tuple[tuple[bool, ...], ...]) -> _Pattern:
        def spread(side: int, table: Table) -> np.ndarray:
            axes = tuple(slice(None) if role[side] else None for role in roles)
            slots = self.layouts[table.layout][axes]
            summed = [axis for axis, role in enumerate(roles) if role[2]]
            return np.moveaxis(slots, summed[0], -1) if summed else slots[..., None]

        left, right = np.broadcast_arrays(spread(0, a), spread(1, b))
        self._budget.spend(left.size / 8)  # a place in a layout costs far less than an edge
        possible = (left >= 0) & (right >= 0)
        counts = possible.sum(-1)
        left, right, slots = left[possible], right[possible], np.full(counts.shape, -1, np.int32)
        copies = int(a.block == _ONES) if _ONES in (a.block, b.block) and counts.max() < 2 else None
        used = counts > 0
        slots[used] = np.arange(used.sum()) if copies is None else (left, right)[copies]
        return _Pattern(self._layout(slots), copies, counts[used], left, right)

    def _lay_out(self, firsts: list[int]) -> None:
        """Like operations at one depth go together, so the processor can overlap them."""
        operations = np.array(list(self._blocks), int).reshape(-1, 3)
        order = np.lexsort((operations[:, 0], np.array(self._depths[len(firsts) :])))
        patterns, a, b = operations[order].T
        lengths = np.array([(len(p.counts), len(p.left)) for p in self._patterns], int)
        lengths = lengths.reshape(-1, 2)[patterns]
        (sums, edges), (first_sum, first_edge) = lengths.sum(0), (lengths.cumsum(0) - lengths).T
        self.starts = np.concatenate([firsts, np.zeros(len(order), int)])  # of each block
        self.starts[len(firsts) + order] = self.weights + first_sum
        self.ends = np.zeros(sums + 1, np.int32)
        self.left, self.right = np.zeros((2, edges), np.int32)
        for alike in groups_of(patterns) if len(patterns) else ():
            pattern = self._patterns[patterns[alike[0]]]
            own_sums = first_sum[alike, None] + np.arange(len(pattern.counts))
            self.ends[own_sums + 1] = first_edge[alike, None] + np.cumsum(pattern.counts)
            own_edges = first_edge[alike, None] + np.arange(len(pattern.left))
            self.left[own_edges] = self.starts[a[alike], None] + pattern.left
            self.right[own_edges] = self.starts[b[alike], None] + pattern.right
        nodes = [self.starts[t.block] + self.layouts[t.layout] for _, t in self.finished]
        roots, self.root_of, self.repeats = np.unique(
            nodes, return_inverse=True, return_counts=True
        )
        self.roots, self.size = roots.astype(np.int32), self.weights + int(sums)
