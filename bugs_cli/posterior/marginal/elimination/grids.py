"""The rows of an expression, at every combination of the values of the variables that they read."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bugs_cli.jit.grouping import number_rows
from bugs_cli.jit.ir.expressions import ZERO, Node, apply, cell, const, substitute, walk
from bugs_cli.posterior.marginal.elimination.variables import (
    CannotEliminate,
    Variables,
    is_position,
    is_variable,
    numbers_in,
)

NO_VARIABLE = np.iinfo(np.int32).max
WIDEST = 14  # variables in one table


class Entries(NamedTuple):
    value: Node  # with a row for each entry, and no variable left in it
    owners: np.ndarray  # for each entry, a position among the rows that were asked for
    places: np.ndarray  # and its place in that row's table, whose last variable changes fastest


def copy_at(offset: Node) -> Node:
    """The cell at an offset that the variables decide."""
    return apply("pick", offset, ZERO)


class Grid:
    """A row's scope holds its variables of several values, ascending, and then NO_VARIABLE.

    Rows of one kind have equal tables, though their variables differ. `examples` has one of each.
    """

    def __init__(
        self, variables: Variables, value: Node, rows: int, also: Iterable[Node] = ()
    ) -> None:
        """`also` are further variables for the scopes."""
        self._variables, self._value = variables, value
        leaves = [node for node in walk(value, *also) if not node.args]
        self._read = [leaf for leaf in leaves if is_variable(leaf)]
        self._others = [leaf for leaf in leaves if leaf.shape and not is_variable(leaf)]
        numbers = np.array([numbers_in(leaf, rows) for leaf in self._read], int).reshape(-1, rows).T
        self._domains = _looked_up(variables.domain_of, numbers)
        self._sizes = _looked_up(variables.sizes, numbers)
        open_ = np.where(self._sizes > 1, numbers, NO_VARIABLE)
        scopes = np.sort(open_, axis=1)
        scopes[:, 1:][scopes[:, 1:] == scopes[:, :-1]] = NO_VARIABLE
        width = int((scopes < NO_VARIABLE).sum(1).max())
        if width > WIDEST:
            raise CannotEliminate
        self.scopes = np.sort(scopes, axis=1)[:, :width]
        self._axes = (self.scopes[:, None, :] < open_[:, :, None]).sum(2)
        columns = [np.zeros(rows), *self._axes.T, *self._domains.T]
        self.examples, self.kinds = number_rows([*columns, *(o.array for o in self._others)])

    def scope_tuples(self, rows: np.ndarray | slice = slice(None)) -> list[tuple[int, ...]]:
        return scope_tuples(self.scopes[rows])

    def entries(self, rows: np.ndarray) -> Entries:
        variables, axes = self._variables, self._axes[rows]
        # A last axis of length 1 serves the variables that have one value.
        shapes = np.ones((len(rows), self.scopes.shape[1] + 1), int)
        np.put_along_axis(shapes, axes, self._sizes[rows], 1)
        variables.budget.spend(shapes.prod(1, dtype=float).sum() * 4)
        spans = np.cumprod(shapes[:, ::-1], axis=1)[:, ::-1]
        strides, counts = spans // shapes, spans[:, 0]
        owners = np.repeat(np.arange(len(rows)), counts)
        places = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
        new = {
            leaf: (cell if leaf.op == "cell" else const)(leaf.array[rows[owners]])
            for leaf in self._others
        }
        for k, leaf in enumerate(self._read):
            used, which = np.unique(self._domains[rows, k], return_inverse=True)
            domains = [variables.domains[domain] for domain in used]
            starts = np.cumsum([0, *map(len, domains)])[which]
            digits = places // strides[owners, axes[owners, k]] % shapes[owners, axes[owners, k]]
            values = np.concatenate(domains)[starts[owners] + digits]
            new[leaf] = const(digits if is_position(leaf) else values)
        (value,) = substitute([self._value], new)
        if any(node.op == "pick" and node.args[1] is ZERO for node in walk(value)):
            raise CannotEliminate  # a parameter has a say in which copy is read
        return Entries(value, owners, places)


def _looked_up(table: list[int], numbers: np.ndarray) -> np.ndarray:
    """Does not convert the whole table, since a long recurrence has many grids of few rows."""
    if numbers.size > len(table):
        return np.array(table)[numbers]
    return np.array([table[k] for k in numbers.ravel().tolist()], int).reshape(numbers.shape)


def scope_tuples(scopes: np.ndarray) -> list[tuple[int, ...]]:
    lengths = (scopes < NO_VARIABLE).sum(1).tolist()
    return [tuple(scope[:length]) for scope, length in zip(scopes.tolist(), lengths, strict=True)]
