"""The files that a script is going to write, checked before it spends time on updates."""

from collections.abc import Callable
from typing import Any, TypeVar

from bugs_cli.files.draws.coda import check_coda
from bugs_cli.files.overwriting import Output, check_output
from bugs_cli.scripting.binding import Command

C = TypeVar("C", bound=Command)
Check = Callable[..., Any]  # takes the session and, by name, the arguments of its command

CHECKS: dict[Command, Check] = {}
UPDATES: set[Command] = set()
HORIZONS: set[Command] = set()


def writes(check: Check) -> Callable[[C], C]:
    def mark(command: C) -> C:
        CHECKS[command] = check
        return command

    return mark


def writes_file(output: Output = "result") -> Callable[[C], C]:
    return writes(lambda session, file, **_: check_output(file, output))


def writes_coda(dialect: str) -> Callable[[C], C]:
    return writes(lambda session, stem, **_: check_coda(stem, dialect, len(session.inits)))


def updates(command: C) -> C:
    UPDATES.add(command)
    return command


def ends_foresight(command: C) -> C:
    """After this command the folder or the chains may be others, or the script is over."""
    HORIZONS.add(command)
    return command
