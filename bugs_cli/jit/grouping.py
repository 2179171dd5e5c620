"""Grouping the rows of tables."""

from collections.abc import Iterable, Sequence

import numpy as np


def join(arrays: Iterable[np.ndarray]) -> np.ndarray:
    """The elements of all the arrays as one vector, which is empty if there are no arrays."""
    return np.concatenate([np.empty(0, np.int32), *arrays], axis=None)


def distinct(cells: np.ndarray) -> np.ndarray:
    """The same as np.unique, which is slow on its first call and on large arrays."""
    cells = np.sort(cells, axis=None)
    return cells[np.concatenate([[True], cells[1:] != cells[:-1]])] if cells.size else cells


def groups_of(keys: np.ndarray) -> list[np.ndarray]:
    """The positions of each distinct key."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)


def number_rows(keys: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The first row with each combination of the keys, and each row's combination."""
    order = np.lexsort(keys[::-1])
    changes = np.zeros(len(order), bool)
    changes[0] = True
    for key in keys:
        ordered = key[order]
        changes[1:] |= ordered[1:] != ordered[:-1]
    inverse = np.empty(len(order), np.int32)
    inverse[order] = np.cumsum(changes) - 1
    return order[changes], inverse
