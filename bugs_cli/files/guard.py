"""The one check before every write: no output replaces an input, a model or a saved run.

Readers call `note_input`, and `atomic_write` calls `check_output`. Whatever samples first calls
`check_output` beforehand too, so that a refusal costs no work.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Literal

from bugs_cli.errors import BugsError

Output = Literal["result", "saved run", "state"]  # a state is a chain's values, to serve as inits
INITS = "inits file"


class Refused(BugsError):
    def __init__(self, path: str | Path, what: str) -> None:
        super().__init__(
            f"{path} is {what}, so it is not replaced", hint="write under another name"
        )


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
        """Whatever the link, the letter case or the working folder."""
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
    """Outside `guarding`, one that has seen nothing."""
    return _active.get() or Guard()


def note_input(path: str | Path, kind: str) -> None:
    if os.path.isfile(path):
        active_guard().add_input(path, kind)


def note_inputs_of_run(run: str, recognise: Callable[[str | Path], bool]) -> None:
    """A saved run may have moved since it was made, so it recognises its inputs for itself."""
    active_guard().runs[run] = recognise


def note_output(path: str | Path) -> None:
    """A script may read what it has written, and then write it again."""
    active_guard().written.add(os.path.realpath(path))


def check_output(path: str | Path, output: Output = "result") -> None:
    """Refuse to put an output of this kind in the place of a file that must stay."""
    if not os.path.isfile(path):
        return
    from bugs_cli.files import recognising
    from bugs_cli.files.archive import is_archive

    guard = active_guard()
    kind = guard.kind_of_input(path)
    # A script may start from the state that it left the last time, and then leave the next.
    if kind and not (output == "state" and kind == INITS and recognising.is_own_state(path)):
        raise Refused(path, f"one of the inputs (the {kind})")
    if is_archive(path):
        if output != "saved run":
            raise Refused(path, "a saved run")
    elif output == "saved run":
        if os.path.getsize(path):
            raise Refused(path, "not a saved run")
    elif recognising.is_model(path):
        raise Refused(path, "a model")
    elif not kind:
        for run, recognise in guard.runs.items():
            if recognise(path):
                raise Refused(path, f"one of the inputs of {run}")


def _inode(path: str | Path) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else None
