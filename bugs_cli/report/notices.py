"""Errors, warnings and notes as the user sees them: the message, the place, what to try."""

import os
import sys
from collections.abc import Iterable
from unicodedata import combining, east_asian_width

from bugs_cli.characters import printable
from bugs_cli.errors import BugsError, Notice, Span
from bugs_cli.report.ledger import open_ledger
from bugs_cli.report.streams import is_terminal, write

EXCERPT_WIDTH = 160  # a data file may be one line of a million characters
_COLOURS = {"error": "1;31", "warning": "1;33", "note": "1;36", "hint": "1;32", "margin": "34"}


def tell(notice: Notice) -> None:
    """Show a notice on stderr."""
    colour = is_terminal(sys.stderr) and not os.environ.get("NO_COLOR")
    write(render(notice, colour), sys.stderr)
    if ledger := open_ledger.get():
        ledger.told[notice] = None


def tell_new(notices: Iterable[Notice]) -> None:
    """Show those that the command has not shown yet."""
    ledger = open_ledger.get()
    for notice in notices:
        if not ledger or notice not in ledger.told:
            tell(notice)


def failure_notice(error: Exception) -> Notice:
    """What to say of any exception, in place of a traceback."""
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


def render(notice: Notice, colour: bool = False) -> str:
    def paint(text: str, role: str) -> str:
        return f"\x1b[{_COLOURS[role]}m{text}\x1b[0m" if colour else text

    def tagged(tag: str, text: str) -> str:
        indent = "\n" + " " * (len(tag) + 2)
        return f"{paint(tag, tag)}: {indent.join(map(printable, text.split(chr(10))))}"

    lines = [tagged(notice.severity, notice.message)]
    if span := notice.span:
        number = span.line
        pad = " " * (len(str(number)) + 1)
        bar = paint(f"{pad} |", "margin")
        above, line, offset, width = _excerpt(span)
        lines += [f"{pad}{paint('-->', 'margin')} {printable(str(span))}", bar]
        for n, text in [(number - 1, above), (number, line)] if above else [(number, line)]:
            lines.append(f"{paint(f'{n:>{len(pad)}} |', 'margin')} {text}".rstrip())
        marks = f"{'^' * width} {printable(notice.label)}".rstrip()
        lines.append(f"{bar} {' ' * offset}{paint(marks, notice.severity)}")
        if notice.notes or notice.hint:
            lines.append(bar)
    lines += [tagged("note", note) for note in notice.notes]
    if notice.hint:
        lines.append(tagged("hint", notice.hint))
    return "\n".join(lines)


def _excerpt(span: Span) -> tuple[str, str, int, int]:
    """The line above, the marked line, and the screen column and width of the marks."""
    text = span.source.text
    start = min(span.start, len(text))
    first = text.rfind("\n", 0, start) + 1
    last = text.find("\n", start)
    line = text[first : len(text) if last < 0 else last].rstrip("\r")
    above = text[text.rfind("\n", 0, max(0, first - 1)) + 1 : first].rstrip()

    begin = start - first
    left = max(0, begin - EXCERPT_WIDTH // 3) if len(line) > EXCERPT_WIDTH else 0
    right = left + EXCERPT_WIDTH
    before = ("..." if left else "") + printable(line[left:begin])
    marked = printable(line[begin : min(span.end - first, right)].rstrip())
    shown = before + printable(line[begin:right]) + ("..." if len(line) > right else "")
    above = printable(above) if len(above) <= EXCERPT_WIDTH else ""
    return above, shown, _width(before), max(1, _width(marked))


def _width(text: str) -> int:
    return sum(0 if combining(c) else 1 + (east_asian_width(c) in "WF") for c in text)
