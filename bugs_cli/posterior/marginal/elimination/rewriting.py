"""Rewriting terms so that they read variables, in place of the cells that move with the nodes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from bugs_cli.jit.grouping import groups_of, join
from bugs_cli.jit.ir.expressions import ZERO, Node, cell, const, substitute, transform, walk
from bugs_cli.jit.ir.programs import Call, Definition, Kernel, accumulate
from bugs_cli.jit.ir.schedule import levels_of
from bugs_cli.jit.passes.inlining import split_by
from bugs_cli.posterior.factors import Conditional
from bugs_cli.posterior.marginal.elimination.grids import copy_at
from bugs_cli.posterior.marginal.elimination.instances import Instances, Scope
from bugs_cli.posterior.marginal.elimination.links import Links
from bugs_cli.posterior.marginal.elimination.variables import (
    CannotEliminate,
    Variables,
    is_variable,
    leaf_of,
)


class Rewriter:
    """A logical node becomes a link if it reads variables alone, and otherwise gets instances."""

    def __init__(self, inner: Conditional, variables: Variables, links: Links) -> None:
        self._arena, self._moving = inner.arena, inner.moving
        self._variables, self._links = variables, links
        self.instances = Instances(inner.arena, variables)
        self._variable_at = np.full(len(inner.moving), -1)
        self._variable_at[inner.cells] = np.arange(len(inner.cells))
        definitions, layers = list(inner.changing), defaultdict(list)
        for step, levels in zip(
            definitions, levels_of(definitions) if definitions else (), strict=True
        ):
            for rows in groups_of(levels):
                layers[levels[rows[0]]].append((step, rows))
        for level in sorted(layers):
            variables.budget.spend(2000)  # for the time that a level takes
            self._define([step.take(rows) for step, rows in layers[level]])

    def rewritten(self, kernel: Kernel) -> list[Kernel]:
        linked = [
            leaf.array for leaf in kernel.leaves if (self._variable_at[leaf.array] >= 0).any()
        ]
        keys = [(self._variable_at[cells] >= 0) | self._arena.known[cells] for cells in linked]
        if (pieces := split_by(kernel, keys)) is None:
            raise CannotEliminate
        return [piece.with_values([self._rewritten(piece)]) for piece in pieces]

    def _rewritten(self, kernel: Kernel) -> Node:
        arena, new, copied = self._arena, {}, set()
        for leaf in kernel.leaves:
            cells = np.atleast_1d(leaf.array)
            known, numbers = arena.known[cells], self._variable_at[cells]
            if known.all():
                new[leaf] = const(arena.values[cells])
            elif (numbers >= 0).any():
                values, which = np.unique(arena.values[cells[known]], return_inverse=True)
                numbers[known] = np.array(list(map(self._variables.constant, values)), int)[which]
                new[leaf] = leaf_of(numbers)
            elif self._moving[cells].any():
                copied.add(leaf)
        value = self._links.with_chains(substitute([kernel.value], new)[0], kernel.rows)

        if not copied:
            return value
        hubs = copied & {node.args[1] for node in walk(value) if node.op == "pick"}
        new = {leaf: copy_at(self.instances.offset(leaf.array)) for leaf in copied - hubs}

        def from_copies(node: Node) -> Node:
            if node.op == "pick" and node.args[1] in hubs:
                # With the constants joined, rows that share their copies are seen to be alike.
                index, hub = node.args
                is_shifted = index.op == "add" and index.args[1].op == "const"
                index, shift = index.args if is_shifted else (index, ZERO)
                return copy_at(index + self.instances.offset(hub.array, shift.array, own=False))
            return new.get(node, node)

        return transform([value], from_copies)[0]

    def _define(self, definitions: Sequence[Definition]) -> None:
        pieces = []
        for step in definitions:
            if isinstance(step, Call):
                # A solver's program reads cells of its own, which have no copies.
                if len(step.reads()) > 1 or any(isinstance(arg, list) for arg in step.args):
                    raise CannotEliminate
                self.instances.call(step, *self._copies(step.reads()[0]))
            elif step.effects[0].mode == "need":
                (hubs,), (members,) = step.writes(), step.reads()
                members = members[np.lexsort((members, hubs))]
                members = members.reshape(len(hubs := np.unique(hubs)), -1)
                starts, scopes = self._copies(members)
                self.instances.place(hubs, starts - members[:, 0], members.shape[1], scopes)
            else:
                pieces += self.rewritten(step)
        cells = join(piece.writes()[0] for piece in pieces if not _is_pure(piece))
        cells, mixed, summands = np.unique(cells), [], defaultdict(list)
        for piece in pieces:
            is_mixed = np.isin(piece.writes()[0], cells)
            if is_mixed.any():
                own = piece.take(np.flatnonzero(is_mixed))
                places = np.searchsorted(cells, own.writes()[0])
                mixed.append(accumulate(own.rows, cell(places), own.value))
            if not is_mixed.all():
                own = piece.take(np.flatnonzero(~is_mixed))
                results = self._links.function_of(own.value, own.rows)
                for target, result in zip(own.writes()[0].tolist(), results, strict=True):
                    summands[target].append(result)
        self._variable_at[list(summands)] = [self._links.chain("add", s) for s in summands.values()]
        if mixed:
            starts, scopes = self.instances.copies(mixed, len(cells), 1)
            self.instances.place(cells, starts, 1, scopes)

    def _copies(self, vectors: np.ndarray) -> tuple[np.ndarray, list[Scope]]:
        """Copies of rows of consecutive cells, as a routine or a pick needs them."""
        kernel = accumulate(vectors.size, cell(np.arange(vectors.size)), cell(vectors.ravel()))
        return self.instances.copies(self.rewritten(kernel), *vectors.shape)


def _is_pure(kernel: Kernel) -> bool:
    return all(map(is_variable, kernel.leaves)) and all(n.op != "pick" for n in walk(kernel.value))
