"""A spreadsheet's row of names: which row it is, and which cells it stands over."""

import re
from collections.abc import Collection

from bugs_cli.files.data.delimited import SPACES, Row
from bugs_cli.files.data.numbers import read_cell

_OPENING = 10_000  # characters


def find_header(rows: list[Row], wanted: Collection[str]) -> Row | None:
    """The row that names most of the model's variables or, failing that, holds most names."""
    best, most = None, (0, 0)
    for above, row in zip([None, *rows], rows, strict=False):
        names = [cell.strip().partition("[")[0] for cell in row[1]]
        names = [name for name in names if name.replace(".", "_").isidentifier()]
        words = sum(read_cell(name) is None for name in names)
        numbers = sum(bool(re.match(r"\s*[-+.]?[0-9]", cell)) for cell in row[1])
        if best and above is best and most[0] and _stands_over(best[1], row[1], wanted):
            break  # the values have begun, and labels among them may look like names
        merit = (sum(name in wanted for name in names), words if words > numbers else 0)
        if merit > most:
            best, most = row, merit
    return best


def _stands_over(headings: list[str], cells: list[str], wanted: Collection[str]) -> bool:
    """Whether there are values under all of the model's names, and no cell lacks a heading."""
    if not 0 <= len(cells) - len(headings) <= 1 or not all(headings[1:]):
        return False
    return all(
        read_cell(cell.replace(",", ".")) is not None
        for heading, cell in zip(headings, cells[-len(headings) :], strict=True)
        if heading.strip().partition("[")[0] in wanted
    )


def has_row_names(
    headings: list[str], rows: list[Row], lines: list[str], separator: str, wanted: Collection[str]
) -> bool | None:
    """Whether each row starts with a name that has no heading, as R's write.table has it.

    None if the cell too many could as well be a separator at the end of each row.
    """
    labels = [cells[0].strip() for _, cells in rows]
    counting = labels == [str(number + 1) for number in range(len(labels))]
    if separator == SPACES and counting and _end_with_a_spare_space(len(headings), rows, lines):
        return None
    if any(len(cells) != len(headings) + 1 for _, cells in rows) or len(set(labels)) < len(labels):
        return False
    quoted = all(lines[line].startswith('"') for line, _ in rows)
    textual = any(read_cell(label.replace(",", ".")) is None for label in labels)
    if any(cells[-1].strip() for _, cells in rows):
        # A decimal comma also makes a cell too many, and so does a space in a label.
        return quoted or (counting and separator != ",") or (textual and separator in "\t;|")
    first, last = (headings[k].partition("[")[0] in wanted for k in (0, -1))
    if textual and first:
        return True
    if quoted:
        # R leaves numbers bare, so a file that quotes them comes from elsewhere.
        all_quoted = all(
            lines[line].count('"') >= 2 * len(headings) and read_cell(cells[-2] or "x") is not None
            for line, cells in rows
        )
        if len(headings) == 1 or not (all_quoted or (textual and last)):
            return True
    could_be_names = textual or all(label.isdecimal() for label in labels)
    return None if could_be_names and (counting or quoted or not last) else False


def _end_with_a_spare_space(width: int, rows: list[Row], lines: list[str]) -> bool:
    """Whether each row, but not the header, ends in a space.

    R writes such rows when it quotes nothing and the last column is empty.
    """
    return not lines[rows[0][0] - 1].endswith(" ") and all(
        len(cells) == width and lines[line] == " ".join(cells) + " " for line, cells in rows
    )


def is_in_a_row(text: str, position: int, wanted: Collection[str]) -> bool:
    """Whether what looks like a list is a label in a table, such as `waiting list (n=30)`."""
    label = re.compile(r"[\w.]+ *\([^()\n]*\)(.*)").match(text, position)
    if not label:
        return False
    start = text.rfind("\n", 0, position) + 1
    rest = text[start:position] + label[1]
    return any(
        0 < line.count(separator) <= rest.count(separator)
        and any(cell.strip(' "').partition("[")[0] in wanted for cell in line.split(separator))
        for line in text[: min(start, _OPENING)].split("\n")
        for separator in ",;\t|"
    )
