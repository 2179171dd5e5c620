"""The warnings that a command gives, gathered for its JSON output and its exit status."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from bugs_cli.errors import Notice, only_warnings


class Ledger:
    def __init__(self) -> None:
        self.told: dict[Notice, None] = {}  # in order
        self.document: dict[str, Any] | None = None  # JSON that waits for the last warning

    @property
    def warnings(self) -> list[Notice]:
        return only_warnings(self.told)


open_ledger: ContextVar[Ledger | None] = ContextVar("open_ledger", default=None)


@contextmanager
def keeping_ledger() -> Iterator[Ledger]:
    token = open_ledger.set(ledger := Ledger())
    try:
        yield ledger
    finally:
        open_ledger.reset(token)
        if ledger.document is not None:
            from bugs_cli.report.results import write_json

            write_json(ledger.document | {"warnings": warning_objects(ledger.told)})


def warning_objects(notices: Iterable[Notice]) -> list[dict[str, Any]]:
    return [
        {
            "message": notice.message,
            "place": str(notice.span) if notice.span else None,
            "notes": list(notice.notes),
            "hint": notice.hint,
        }
        for notice in only_warnings(notices)
    ]
