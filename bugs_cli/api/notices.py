"""How notices reach whoever is listening: a terminal, a session's log, or Python's `warnings`."""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from bugs_cli.errors import BugsError, Notice


class Tell(Protocol):
    """Whatever takes notices."""

    def __call__(self, *notices: Notice) -> None: ...


class Relay:
    """Call it with notices. It passes each one to its listener once, and remembers them all."""

    def __init__(self, listener: Callable[[Notice], None] | None = None, prefix: str = "") -> None:
        self._listener, self._prefix = listener, prefix
        self.told: dict[Notice, None] = {}  # an ordered set

    def __call__(self, *notices: Notice) -> None:
        for notice in notices:
            if notice not in self.told:
                self.told[notice] = None
                if self._listener:
                    self._listener(replace(notice, message=self._prefix + notice.message))

    def again(self, *notices: Notice) -> None:
        """Pass these on even if they have been told before."""
        for notice in notices:
            self.told.pop(notice, None)
        self(*notices)


def failure_notice(error: Exception) -> Notice:
    """Describe any exception, so that the user sees no traceback."""
    if isinstance(error, BugsError):
        return error.notice
    if sys.flags.dev_mode:
        raise error
    if isinstance(error, MemoryError):
        return Notice("out of memory", hint="monitor fewer nodes, or thin", severity="error")
    if isinstance(error, OSError):
        subject = f"{error.filename}: " if error.filename else ""
        return Notice(f"{subject}{error.strerror or error}", severity="error")
    return Notice(
        f"a fault in pybugs itself: {type(error).__name__}: {error}",
        hint="please report it; with PYTHONDEVMODE=1 in the environment, its place is shown",
        severity="error",
    )
