"""Logical nodes that read both variables and parameters: a copy for each combination of values.

Whoever reads such a node picks the copy by the positions of its variables in their domains. Once
those are written into a table, the pick is an ordinary cell.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.expressions import ZERO, Node, cell, const, total
from bugs_cli.jit.ir.programs import Call, Definition, Kernel, Region, accumulate
from bugs_cli.posterior.marginal.elimination.grids import Grid
from bugs_cli.posterior.marginal.elimination.variables import Variables, leaf_of, position_of

Scope = tuple[int, ...]


class Instances:
    """A cell's copy for combination k of its scope is at its start plus k times its step."""

    def __init__(self, arena: Arena, variables: Variables) -> None:
        self._arena, self._variables = arena, variables
        self.definitions: list[Definition] = []
        self._places: dict[int, tuple[int, int, Scope]] = {}

    def place(self, cells: np.ndarray, starts: np.ndarray, step: int, scopes: list[Scope]) -> None:
        for at, start, scope in zip(cells.tolist(), starts.tolist(), scopes, strict=True):
            self._places[at] = start, step, scope

    def offset(self, cells: np.ndarray, shift: np.ndarray | int = 0, own: bool = True) -> Node:
        """Where each cell's present copy is, plus `shift`. With no copy it is its `own`, or 0."""
        places = (self._places.get(at, (at * own, 0, ())) for at in cells.ravel().tolist())
        starts, steps, scopes = zip(*places, strict=True)
        numbers = self._padded(scopes)
        sizes = np.array(self._variables.sizes)[numbers]
        strides = np.cumprod(sizes[::-1], axis=0)[::-1] // sizes * steps
        terms = (const(s) * position_of(n) for s, n in zip(strides, numbers, strict=True))
        return const(np.array(starts) + shift) + total(terms)

    def _padded(self, scopes: Sequence[Scope]) -> np.ndarray:
        """A column for each scope, filled up with a variable of one value."""
        width, filler = max(map(len, scopes)), self._variables.constant(0)
        rows = [scope + (filler,) * (width - len(scope)) for scope in scopes]
        return np.array(rows, int).reshape(len(scopes), width).T

    def _combinations(self, scopes: Sequence[Scope]) -> np.ndarray:
        sizes = self._variables.sizes
        counts = [math.prod(sizes[variable] for variable in scope) for scope in scopes]
        self._variables.budget.spend(sum(counts))
        return np.array(counts)

    def copies(
        self, pieces: Sequence[Kernel], count: int, size: int
    ) -> tuple[np.ndarray, list[Scope]]:
        """Copies of `count` vectors of `size`, whose elements the pieces add to, numbered from 0.

        Returns each vector's start and scope. Vectors with equal formulas share their copies.
        """
        variables, reads = self._variables, defaultdict[int, set[int]](set)
        vectors = [piece.writes()[0] // size for piece in pieces]
        for piece, own in zip(pieces, vectors, strict=True):
            read = Grid(variables, piece.value, piece.rows).scope_tuples()
            for vector, scope in zip(own.tolist(), read, strict=True):
                reads[vector].update(scope)
        scopes = [tuple(sorted(reads[vector])) for vector in range(count)]
        numbers, grids, parts = self._padded(scopes), [], defaultdict(list)
        for k, (piece, own) in enumerate(zip(pieces, vectors, strict=True)):
            grids.append(Grid(variables, piece.value, piece.rows, map(leaf_of, numbers[:, own])))
            rows = own.tolist(), grids[-1].kinds.tolist(), (piece.writes()[0] % size).tolist()
            for vector, kind, element in zip(*rows, strict=True):
                parts[vector].append((k, kind, element))
        firsts: dict[object, int] = {}
        like = np.array([firsts.setdefault(tuple(sorted(parts[v])), v) for v in range(count)])
        chosen, starts = np.unique(like), np.zeros(count, int)
        lengths = size * self._combinations([scopes[vector] for vector in chosen])
        starts[chosen] = self._arena.allocate(lengths.sum())[np.cumsum(lengths) - lengths]
        for piece, own, grid in zip(pieces, vectors, grids, strict=True):
            if len(kept := np.flatnonzero(like[own] == own)):
                value, owners, places = grid.entries(kept)
                targets = (starts[own] + piece.writes()[0] % size)[kept[owners]] + size * places
                kernel = accumulate(len(targets), cell(targets), value)
                self.definitions += [] if value is ZERO else [kernel]
        return starts[like], scopes

    def call(self, call: Call, starts: np.ndarray, scopes: list[Scope]) -> None:
        """Run a routine of one input on each copy of that input."""
        distinct, first, which = np.unique(starts, return_index=True, return_inverse=True)
        counts = self._combinations([scopes[row] for row in first])
        offsets, args = np.cumsum(counts) - counts, []
        rows, owners = int(counts.sum()), np.repeat(np.arange(len(counts)), counts)
        for arg in call.args:
            if isinstance(arg, Region) and arg.role == "read":
                own = distinct[owners] + arg.size * (np.arange(rows) - offsets[owners])
                arg = arg._replace(starts=own.astype(np.int32))
            elif isinstance(arg, Region):
                cells = self._arena.allocate(rows, max(arg.size, 1))
                if arg.role == "write":
                    each = [scope for scope in scopes for _ in range(arg.size)]
                    self.place(join([arg.cells]), cells[offsets[which]].ravel(), arg.size, each)
                arg = arg._replace(starts=cells[:, 0].copy())
            args.append(arg)
        self.definitions.append(Call(call.routine, *args, rows=rows, backward=call.backward))
