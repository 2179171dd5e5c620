"""The arena: cells of memory as they are allocated, and the definitions that compute them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from bugs_cli.jit.ir.programs import Definition
from bugs_cli.jit.routines import RESERVED_CELLS, WIDTH

MOST_CELLS = 200_000_000


class TooLarge(Exception):
    """More cells are needed than a memory may have."""


class Groups(NamedTuple):
    """Rows of cells about which a fact is known, such as that each row sums to 1."""

    fact: str
    cells: np.ndarray
    companions: np.ndarray  # for each row, the cell that holds the fact's value


class Alarm(NamedTuple):
    """How native code, which cannot raise, reports an error.

    It sets `cell` to a value other than 0, and `error` then builds the exception from the memory.
    """

    cell: int
    error: Callable[[np.ndarray], Exception]


class Ration(NamedTuple):
    """The cells through which a solver can be told to save its effort."""

    results: np.ndarray
    most_taken: int  # the most steps that one solution has needed so far
    allowed: int  # unless this is 0, solutions are coarse, and undefined if they need more steps


class Arena:
    def __init__(self) -> None:
        self.size = RESERVED_CELLS
        self._values = np.zeros(1024)
        self._known = np.zeros(1024, bool)
        self.definitions: list[Definition] = []
        self.sealed: set[Definition] = set()  # these must not be inlined
        self.groups: list[Groups] = []
        self.alarms: list[Alarm] = []
        self.rations: list[Ration] = []
        self.memo: dict[Any, Any] = {}
        self.longest_unrolled = 32  # longer sums become loops

    @property
    def values(self) -> np.ndarray:
        """What a fresh memory starts with."""
        return self._values[: self.size]

    @property
    def known(self) -> np.ndarray:
        """Which cells never change."""
        return self._known[: self.size]

    def allocate(self, *shape: int) -> np.ndarray:
        count = check_size(*shape)
        start, end = self.size, check_size(self.size + count)
        if end > len(self._values):
            # Zeroed pages cost nothing until they are written to.
            values, known = np.zeros(2 * end), np.zeros(2 * end, bool)
            values[:start], known[:start] = self.values, self.known
            self._values, self._known = values, known
        self.size = end
        return np.arange(start, end, dtype=np.int32).reshape(shape)

    def allocate_aligned(self, *shape: int) -> np.ndarray:
        """Cells that start on a cache line."""
        self.allocate(-self.size % WIDTH)
        return self.allocate(*shape)

    def mask(self, *cells: np.ndarray) -> np.ndarray:
        marks = np.zeros(self.size, bool)
        for some in cells:
            marks[some] = True
        return marks

    def fix(self, cells: np.ndarray, values: Any) -> np.ndarray:
        """Give the cells values that never change."""
        self._values[cells], self._known[cells] = values, True
        return cells

    def constants(self, values: np.ndarray) -> np.ndarray:
        return self.fix(self.allocate(*values.shape), values)

    def define(self, definition: Definition) -> None:
        self.definitions.append(definition)

    def check_alarms(self, memory: np.ndarray) -> None:
        for alarm in self.alarms:
            if alarm.cell < len(memory) and memory[alarm.cell]:
                raise alarm.error(memory)

    def clear_alarms(self, memory: np.ndarray) -> None:
        memory[[alarm.cell for alarm in self.alarms if alarm.cell < len(memory)]] = 0

    @contextmanager
    def aside(self) -> Iterator[list[Definition]]:
        """Collect the definitions made in the block in a separate list, and not in the arena's."""
        kept = self.definitions, self.memo
        self.definitions, self.memo = [], {}
        try:
            yield self.definitions
        finally:
            self.definitions, self.memo = kept


def check_size(*shape: int) -> int:
    count = math.prod(map(int, shape))
    if count > MOST_CELLS:
        raise TooLarge(count)
    return count
