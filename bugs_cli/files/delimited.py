"""Splitting a spreadsheet's text into rows of cells, and finding the row of names."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator

from bugs_cli.files.columns import HEADING
from bugs_cli.files.numbers import read_cell

SAMPLE = 200  # the lines that decide the separator and the header

Row = tuple[int, list[str]]  # the index of its line, and its cells


def find_separator(lines: list[str]) -> str:
    """The one that cuts most lines into the same number of cells; " " stands for any spaces."""
    if stated := re.fullmatch(r'"?sep=([,;|\t])"?\s*', lines[0]):
        return stated[1]
    sample = [
        re.sub(rf'"[^"]*"|{HEADING}', "x", line[:10_000])
        for line in lines[:SAMPLE]
        if line.strip() and not line.startswith("# ")
    ]

    def agreeing(separator: str) -> int:
        counts = (len(line.split(separator.strip(" ") or None)) for line in sample)
        return max(Counter(count for count in counts if count > 1).values(), default=0)

    best = max("\t;,|", key=agreeing)
    # Decimal commas make cells too, but never in the header, so the other separator wins.
    if agreeing(" ") > agreeing(best) and 2 * agreeing(" ") > len(sample):
        return " " if best in ",\t" or not agreeing(best) else best
    return best if agreeing(best) else ","


def split_rows(lines: list[str], separator: str, first: int = 0) -> Iterator[Row]:
    """Every row from line `first` on, the empty ones too, but not comments."""
    rest = (line + "\n" for line in lines[first:])
    if separator == " ":
        rest = (line.replace("\t", " ").strip() + "\n" for line in rest)
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        if not (cells and cells[0].startswith("#") and _is_comment(cells, separator)):
            yield first + reader.line_num - 1, cells


def _is_comment(cells: list[str], separator: str) -> bool:
    """A cell may start with # too: an error such as #N/A, or the heading of row numbers."""
    if cells[0] == "#":
        return separator == " " or len(cells) == 1
    return not re.fullmatch(r"#[A-Z][A-Z/0]+[!?]?|#[0-9]+", cells[0].strip())


def find_header(rows: list[Row], wanted: Collection[str]) -> Row | None:
    """The row that names most of the model's variables, or else has most names: not a title."""

    def merit(row: Row) -> tuple[int, int, int]:
        names = [cell.strip().partition("[")[0] for cell in row[1]]
        names = [name for name in names if name.replace(".", "_").isidentifier()]
        words = sum(read_cell(name) is None for name in names)
        numbers = sum(bool(re.match(r"\s*[-+.]?[0-9]", cell)) for cell in row[1])
        return sum(name in wanted for name in names), words if words > numbers else 0, -row[0]

    best = max(rows, key=merit, default=None)
    return best if best and any(merit(best)[:2]) else None
