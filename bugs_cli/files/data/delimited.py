"""Splitting a spreadsheet's text into rows of cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator

from bugs_cli.characters import straighten_quotes
from bugs_cli.files.data.columns import HEADING

SAMPLE = 200  # the lines that decide the separator and the header
SPACES = "  "  # as a separator, any run of spaces and tabs

Row = tuple[int, list[str]]  # the index of its first line, and its cells

_QUOTED_CELL = r'(?<![^\s,;|])"(?:[^"]++|"")*+"(?![^\s,;|])'
_MASK = "\0"  # stands for a quoted cell
_DECIMAL_COMMA = r"(?:[-+]?[0-9]+(?:,[0-9]+)?(?:[eE][-+]?[0-9]+)?|NA|NaN|-?Inf)"


def split_lines(text: str) -> list[str]:
    """The lines, with quotes spelt as CSV spells them and every position kept."""
    lines = straighten_quotes(_with_doubled_quotes(text), _QUOTED_CELL).split("\n")
    while not lines[-1].strip(" ") and len(lines) > 1:
        lines.pop()
    return lines


def without_quoted_cells(text: str) -> str:
    return re.sub(_QUOTED_CELL, _MASK, _with_doubled_quotes(text))


def _with_doubled_quotes(text: str) -> str:
    """R's write.table puts a backslash before a quote in a label, where write.csv doubles it."""
    if '\\"' not in text:
        return text
    spellings = (text, text.replace('\\"', '""'))
    return min(spellings, key=lambda spelt: re.sub(_QUOTED_CELL, "", spelt).count('"'))


def find_separator(lines: list[str]) -> str:
    """The separator that cuts most lines into the same number of cells."""
    if stated := re.fullmatch(r'"?sep=([,;|\t])"?\s*', lines[0]):
        return stated[1]
    opening = "\n".join(line[:10_000] for line in lines[:SAMPLE])
    masked = re.sub(HEADING, "x", re.sub(_QUOTED_CELL, _MASK, opening))
    sample = [line for line in masked.split("\n") if line and not line.startswith("# ")]
    if sample and _has_single_spaces(*sample):
        return " "
    sample = [line for line in sample if line.strip(" ")]
    if sample and (_is_one_column_with_commas(*sample) or _has_names_and_tabs(*sample)):
        return "\t"

    def agreeing(separator: str) -> int:
        counts = (len(line.split(separator.strip(" ") or None)) for line in sample)
        return max(Counter(count for count in counts if count > 1).values(), default=0)

    best = max("\t;,|", key=agreeing)
    # Decimal commas make cells too, but never in the header, so the other separator wins.
    if agreeing(SPACES) > agreeing(best) and 2 * agreeing(SPACES) > len(sample):
        return SPACES if best in ",\t" or not agreeing(best) else best
    return best if agreeing(best) else ","


def _has_single_spaces(header: str, *lines: str) -> bool:
    """Whether this is R's default write.table format, where two spaces enclose an empty cell."""
    headings, rows = header.split(" "), [line.split(" ") for line in lines]
    if set(headings) != {_MASK} or not rows:
        return False
    return all(len(row) == len(headings) > 1 for row in rows) or all(
        len(row) == len(headings) + 1 and row[0] == _MASK for row in rows
    )


def _has_names_and_tabs(header: str, *lines: str) -> bool:
    """Whether tabs separate the cells, and each row has a name as well.

    Counting words would mislead here: a row with an empty cell has as many as the header.
    """
    return (
        all(line.count("\t") == header.count("\t") + 1 for line in lines)
        and any(line.startswith(_MASK) or line.endswith("\t") for line in lines)
        and not re.search("[,;|]", header)
    )


def _is_one_column_with_commas(header: str, *lines: str) -> bool:
    """Commas are not separators if R would have quoted the row names, or some rows have none."""
    return (
        bool(re.fullmatch(rf"{_MASK}|[^\W\d][\w.]*", header))
        and all(re.fullmatch(_DECIMAL_COMMA, line) for line in lines)
        and any("," in line for line in lines)
        and (header == _MASK or not all("," in line for line in lines))
    )


def split_rows(lines: list[str], separator: str, first: int = 0) -> Iterator[Row]:
    """Every row from line `first` on, the empty ones and the comments too."""
    position = first

    def take() -> str:
        nonlocal position
        position += 1
        line = lines[position - 1]
        return (line.replace("\t", " ").strip() if separator == SPACES else line) + "\n"

    def rest() -> Iterator[str]:
        while position < len(lines):
            yield take()

    def split(text: Iterator[str]) -> Iterator[list[str]]:
        return csv.reader(text, delimiter=separator[0], skipinitialspace=separator != " ")

    reader = split(rest())
    while (start := position) < len(lines):
        # A quote in a comment ends with its line.
        cells = next(split(iter([take()])) if is_hashed(lines[start], separator) else reader)
        if position > start + 1 and _swallows_rows("\n".join(lines[start:position]), separator):
            raise csv.Error(f"a quote on line {start + 1} runs on to line {position}")
        yield start, cells


def _swallows_rows(record: str, separator: str) -> bool:
    """Whether a cell of several lines comes from an unclosed quote, or from two ditto marks."""
    mark = re.escape(separator[0])
    dittos = rf'(?:^|{mark})"{mark}[^"]*[0-9][^"]*\n(?:[^"\n]*{mark})?"{mark}'
    return "\n" in re.sub(_QUOTED_CELL, "", record) or bool(re.search(dittos, record))


def is_hashed(line: str, separator: str) -> bool:
    """Whether it starts with a # that is not a cell, as #N/A or a heading of row numbers is."""
    if "#" not in line or not (line := line.lstrip(" ")).startswith("#"):
        return False
    if " " in separator:
        return not re.fullmatch(r"#[A-Z][A-Z/0]+[!?]?", line.split()[0])
    return not re.match(rf"#(?:[A-Z][A-Z/0]+[!?]? *(?:$|[{separator}])|[{separator}])", line)


def is_double_spaced(lines: list[str]) -> bool:
    """Whether every other line is empty, as when a program on Windows ends each line twice."""
    return len(lines) > 3 and not any(lines[1::2]) and all(line.strip() for line in lines[::2])
