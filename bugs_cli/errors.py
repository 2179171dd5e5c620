"""Errors and warnings as values: what went wrong, where, and what to try."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches


@dataclass(frozen=True)
class Source:
    """A text that messages point into, under the name that the user gave it."""

    name: str
    text: str = field(repr=False)


@dataclass(frozen=True)
class Span:
    """The characters `start:end` of a source."""

    source: Source
    start: int
    end: int

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    @property
    def text(self) -> str:
        """The marked text on one line."""
        return " ".join(self.source.text[self.start : self.end].split())

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"


@dataclass(frozen=True)
class Notice:
    """A message for the user. `label` stands under the marked text, as in "with i = 7"."""

    message: str
    span: Span | None = None
    label: str = ""
    notes: tuple[str, ...] = ()
    hint: str = ""
    severity: str = "warning"  # or "note", or "error"


def only_warnings(notices: Iterable[Notice]) -> list[Notice]:
    """The warnings among the notices, without repeats."""
    return [notice for notice in dict.fromkeys(notices) if notice.severity == "warning"]


class BugsWarning(UserWarning):
    """A run's warning, as Python's `warnings` module passes it on."""

    def __init__(self, notice: Notice) -> None:
        super().__init__(notice)
        self.notice = notice

    def __str__(self) -> str:
        notice = self.notice
        place = f"{notice.span}: " if notice.span else ""
        return place + notice.message + (f" ({notice.hint})" if notice.hint else "")


class BugsError(Exception):
    """A fault in the model, the data or the run."""

    def __init__(
        self,
        message: str,
        span: Span | None = None,
        label: str = "",
        notes: Iterable[str] = (),
        hint: str = "",
    ) -> None:
        super().__init__(message, span, label, tuple(notes), hint)
        self.notice = Notice(message, span, label, tuple(notes), hint, "error")

    def __str__(self) -> str:
        place = f"{self.notice.span}: " if self.notice.span else ""
        return place + self.notice.message

    def amended(self, *notes: str, prefix: str = "", hint: str = "") -> BugsError:
        """The same error, with further notes, words before its message, or another hint."""
        old, notes = self.notice, (*self.notice.notes, *notes)
        return BugsError(prefix + old.message, old.span, old.label, notes, hint or old.hint)


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` is most likely a misspelling of."""
    folded = {other.lower(): other for other in known if other != name}
    matches = get_close_matches(name.lower(), folded, n=1, cutoff=0.7)
    return folded[matches[0]] if matches else None
