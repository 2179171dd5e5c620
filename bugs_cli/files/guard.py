"""The record of which files a command has read and written, by which its inputs are guarded.

Readers call `note_input`, and `overwriting.check_output` consults the record.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

INITS = "inits file"


class Guard:
    """What one command, session or model made in Python has read and written."""

    def __init__(self) -> None:
        self.inputs: dict[str, str] = {}  # by real path, with the kind of each
        self.written: set[str] = set()
        self.runs: dict[str, Callable[[str | Path], bool]] = {}  # each knows a saved run's inputs
        self._by_inode: dict[tuple[int, int], str] = {}

    def add_input(self, path: str | Path, kind: str) -> None:
        real = os.path.realpath(path)
        # A file that is read as data too must not count as inits alone.
        if real not in self.written and self.inputs.get(real, INITS) == INITS:
            self.inputs[real] = kind
            if inode := _inode(real):
                self._by_inode[inode] = real

    def kind_of_input(self, path: str | Path) -> str | None:
        """The kind of input that the file is, under whatever link or spelling of its path."""
        if kind := self.inputs.get(os.path.realpath(path)):
            return kind
        inode = _inode(path)
        other = self._by_inode.get(inode) if inode else None
        # The number of a deleted file may have gone to a new one.
        return self.inputs[other] if other and _inode(other) == inode else None


_active: ContextVar[Guard | None] = ContextVar("guard", default=None)


@contextmanager
def guarding(guard: Guard | None = None) -> Iterator[None]:
    """Make this guard, or a new one, see all that is read and written in the block."""
    token = _active.set(guard or Guard())
    try:
        yield
    finally:
        _active.reset(token)


def active_guard() -> Guard:
    """The guard that `guarding` set up or, outside it, a new one."""
    return _active.get() or Guard()


def note_input(path: str | Path, kind: str) -> None:
    if os.path.isfile(path):
        active_guard().add_input(path, kind)


def note_inputs_of_run(run: str, recognise: Callable[[str | Path], bool]) -> None:
    """A saved run may have moved since it was made, so it recognises its inputs for itself."""
    active_guard().runs[run] = recognise


def note_output(path: str | Path) -> None:
    """A file that was written never counts as an input, so a script may read and rewrite it."""
    active_guard().written.add(os.path.realpath(path))


def _inode(path: str | Path) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else None
