"""The notices that a command tells, gathered for its JSON output and its exit status."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from bugs_cli.api.notices import Relay
from bugs_cli.errors import Notice, only_warnings
from bugs_cli.report.formats import write_object
from bugs_cli.report.notices import show_notice


class Ledger:
    def __init__(self) -> None:
        self.relay = Relay(show_notice)
        self.document: dict[str, Any] | None = None  # JSON that waits for the last warning


open_ledger: ContextVar[Ledger | None] = ContextVar("open_ledger", default=None)


@contextmanager
def keeping_ledger() -> Iterator[Ledger]:
    token = open_ledger.set(ledger := Ledger())
    try:
        yield ledger
    finally:
        open_ledger.reset(token)
        if ledger.document is not None:
            write_object(ledger.document | {"warnings": warning_objects(ledger.relay.told)})


def command_relay() -> Relay:
    return (open_ledger.get() or Ledger()).relay


def tell(*notices: Notice) -> None:
    """Show on stderr those of the notices that the command has not shown yet."""
    command_relay()(*notices)


def write_json(document: dict[str, Any]) -> None:
    """A command that keeps a ledger writes the document as it ends, with its warnings."""
    if ledger := open_ledger.get():
        ledger.document = document
    else:
        write_object(document)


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
