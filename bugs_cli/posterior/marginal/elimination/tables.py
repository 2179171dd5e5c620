"""Terms as tables of log weights. Equal tables are kept once, and impossible entries not at all."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bugs_cli.jit.grouping import groups_of, join, number_rows
from bugs_cli.jit.ir.expressions import ZERO, Node, cell, const, take, walk
from bugs_cli.jit.ir.programs import Kernel, accumulate
from bugs_cli.jit.passes.streamline import merge_branches, share
from bugs_cli.posterior.logic import Logic
from bugs_cli.posterior.marginal.elimination.grids import NO_VARIABLE, Grid, scope_tuples
from bugs_cli.posterior.marginal.elimination.impossible import fixed_values
from bugs_cli.posterior.marginal.elimination.variables import Budget, Variables

_LEAST_SPLIT, _MOST_PIECES = 200, 12


class Summand(NamedTuple):
    """Rows that add to the log weights."""

    value: Node
    weights: np.ndarray


class Tables:
    """The terms that read one set of variables make one table.

    Table k has the variables `scopes[k]`, and the same numbers as every other of its `kinds[k]`.
    A kind's possible entries are the weights from its `firsts` on, and its `layouts` give each
    entry's place among those, or -1. Weight 0 belongs to no table, and its logarithm is 0.
    `summands` has a list for each grid.
    """

    def __init__(self, logic: Logic, variables: Variables, grids: Sequence[Grid]) -> None:
        starts = np.cumsum([0, *(len(grid.examples) for grid in grids)])
        parts = join(grid.kinds + start for grid, start in zip(grids, starts, strict=False))
        scopes = _stacked([grid.scopes for grid in grids])
        examples, table_of_row = number_rows(list(scopes.T))
        self.scopes = scope_tuples(scopes[examples])
        self.kinds, contents = _kinds_of(table_of_row, parts)
        some = np.unique(self.kinds, return_index=True)[1]
        shapes = [[variables.sizes[v] for v in self.scopes[table]] for table in some]
        sizes = list(map(math.prod, shapes))
        variables.budget.spend(sum(sizes))
        offsets = np.cumsum([0, *sizes])
        possible, found = np.ones(offsets[-1], bool), []
        for grid, (start, end) in zip(grids, pairwise(starts), strict=True):
            kinds, own, repeats = contents[:, (contents[1] >= start) & (contents[1] < end)]
            # A part that is in many kinds of table is written out once, and then repeated.
            distinct, which = np.unique(own - start, return_inverse=True)
            value, owners, places = grid.entries(grid.examples[distinct])
            numbers, known = fixed_values(logic.arena, value, len(owners))
            owners, rows = _repeated(variables.budget, owners, which)
            entries = offsets[kinds[owners]] + places[rows]
            possible[entries[(known & ~np.isfinite(numbers))[rows]]] = False
            value = const(repeats[owners]) * take([value], rows)[0]
            found.append((value, entries, (~known | (numbers != 0))[rows]))
        weight_at = np.cumsum(possible)
        self.count = int(weight_at[-1]) + 1
        self.firsts = (weight_at - possible + 1)[offsets[:-1]].tolist()
        slots = np.where(possible, weight_at - np.repeat(self.firsts, sizes), -1).astype(np.int32)
        pairs = zip(pairwise(offsets), shapes, strict=True)
        self.layouts = [slots[start:end].reshape(shape) for (start, end), shape in pairs]
        self.summands = [
            _simplified(logic, value, weight_at[entries], matters & possible[entries])
            for value, entries, matters in found
        ]


def _repeated(budget: Budget, owners: np.ndarray, which: np.ndarray) -> tuple[np.ndarray, ...]:
    """The entries of each owner in `which`, in turn: their places in it, and in `owners`."""
    counts = np.bincount(owners)[which]
    budget.spend(4 * (counts.sum() - len(owners)))
    turns = np.repeat(np.arange(len(which)), counts)
    shifts = np.searchsorted(owners, which) - (np.cumsum(counts) - counts)
    return turns, np.arange(len(turns)) + shifts[turns]


def _stacked(scopes: Sequence[np.ndarray]) -> np.ndarray:
    width = 1 + max(some.shape[1] for some in scopes)
    padding = (((0, 0), (0, width - some.shape[1])) for some in scopes)
    pairs = zip(scopes, padding, strict=True)
    return np.vstack([np.pad(some, pad, constant_values=NO_VARIABLE) for some, pad in pairs])


def _kinds_of(tables: np.ndarray, parts: np.ndarray) -> tuple[list[int], np.ndarray]:
    """Each table's kind, and as three rows: a kind, one of its parts, and that part's repeats."""
    first, which = number_rows([tables, parts])
    pairs = np.column_stack([parts[first], np.bincount(which)]).astype(np.int64)
    ends = np.append(np.flatnonzero(np.diff(tables[first], prepend=-1)), len(first))
    text, numbers = pairs.tobytes(), dict[bytes, int]()
    spans = pairwise((ends * pairs[0].nbytes).tolist())
    kinds = [numbers.setdefault(text[start:end], len(numbers)) for start, end in spans]
    is_first = np.zeros(len(kinds), bool)
    is_first[np.unique(kinds, return_index=True)[1]] = True
    chosen = is_first[tables[first]]
    return kinds, np.vstack([np.array(kinds)[tables[first][chosen]], pairs[chosen].T])


def _switches(value: Node) -> list[np.ndarray]:
    """Masks of rows, on one side of which a branch or a product drops out."""
    found = []
    for node in reversed(walk(value)):
        deciding = node.args[: {"select": 1, "mul": 2, "zmul": 2}.get(node.op, 0)]
        found += [arg.array != 0 for arg in deciding if arg.op == "const" and arg.shape]
    return found


def _simplified(logic: Logic, value: Node, weights: np.ndarray, keep: np.ndarray) -> list[Summand]:
    """Many rows are split by their branches, since native code computes both sides of one."""
    if not keep.any():
        return []
    (value,), weights = take([value], np.flatnonzero(keep)), weights[keep]
    piece_of: np.ndarray = np.zeros(len(weights), int)
    for switch in _switches(value) if len(weights) >= _LEAST_SPLIT else ():
        pieces, finer = np.unique(2 * piece_of + switch, return_inverse=True)
        # Only a 0 saves work in a product, and a few of those are not worth a kernel.
        if len(pieces) <= _MOST_PIECES and 0.1 < switch.mean() < 0.9:
            piece_of = finer
    summands = []
    for rows in groups_of(piece_of):
        own = logic.inliner.simplify(merge_branches(take([value], rows)[0]))
        summands += [] if own is ZERO else [Summand(own, weights[rows])]
    return summands


def adding_to(logic: Logic, logs: np.ndarray, summands: Sequence[Summand]) -> list[Kernel]:
    """Definitions that put the log weights in these cells."""
    definitions = []
    for value, weights in summands:
        shared, rest = share(logic.arena, accumulate(len(weights), cell(logs[weights]), value))
        definitions += [*shared, rest]
    return definitions
