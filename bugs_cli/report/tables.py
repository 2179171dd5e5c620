"""Tables of text: styled on a terminal, and otherwise plain, never wrapped or cut."""

import re
import sys
from collections.abc import Sequence
from typing import NamedTuple

from bugs_cli.characters import printable
from bugs_cli.report.streams import is_terminal, write


class Table(NamedTuple):
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    title: str = ""
    left: Sequence[int] = (0,)  # the columns of words; the others hold numbers
    above: Sequence[str] = ()  # a second row of headings, over the first


def show(*tables: Table) -> None:
    """Write tables to stdout, with an empty line between them."""
    write("\n\n".join(map(styled if is_terminal(sys.stdout) else plain, tables)))


def plain(table: Table) -> str:
    columns = _columns(table)
    lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
    return "\n".join([printable(table.title), "", *lines] if table.title else lines)


def styled(table: Table) -> str:
    from rich import box
    from rich.console import Console
    from rich.table import Table as RichTable
    from rich.text import Text

    columns = _columns(table)
    heads = 2 if table.above else 1
    grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for n, column in enumerate(columns):
        heading = Text("\n".join(column[:heads]))
        grid.add_column(heading, no_wrap=True, style="" if n else "cyan")
    for row in zip(*(column[heads:] for column in columns), strict=True):
        grid.add_row(*map(Text, row))
    # A console narrower than the table would drop digits to make it fit.
    console = Console(width=sum(len(column[0]) + 3 for column in columns))
    with console.capture() as captured:
        if table.title:
            console.print(Text(printable(table.title), "bold"), end="\n\n", soft_wrap=True)
        console.print(grid)
    return captured.get().rstrip("\n")


def _columns(table: Table) -> list[list[str]]:
    """Each column with its headings, padded to one width."""
    columns = []
    for n, heading in enumerate(table.headings):
        cells = [row[n] for row in table.rows]
        heads = [table.above[n], heading] if table.above else [heading]
        words = n in table.left
        column = [printable(cell) for cell in heads + (cells if words else _on_points(cells))]
        width = max(map(len, column))
        columns.append([cell.ljust(width) if words else cell.rjust(width) for cell in column])
    return columns


def _on_points(numbers: list[str]) -> list[str]:
    """Padded on the right, so that the decimal points line up."""
    tails = [len(re.sub(r"^[^.]*", "", number)) for number in numbers]
    longest = max(tails, default=0)
    return [number + " " * (longest - tail) for number, tail in zip(numbers, tails, strict=True)]
