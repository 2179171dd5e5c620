"""Errors, warnings and notes as the user sees them: the message, the place, what to try."""

import sys

from bugs_cli.characters import printable
from bugs_cli.errors import Notice, Span
from bugs_cli.report.streams import has_colour, write

EXCERPT_WIDTH = 160  # a data file may be one line of a million characters
_COLOURS = {"error": "1;31", "warning": "1;33", "note": "1;36", "hint": "1;32", "margin": "34"}


def show_notice(notice: Notice) -> None:
    write(render(notice, has_colour(sys.stderr)), sys.stderr)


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
    from rich.cells import cell_len  # most runs show no excerpt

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
    return above, shown, cell_len(before), max(1, cell_len(marked))
