"""Figures as CSV and as strict JSON, for other programs to read."""

import io
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bugs_cli.report.streams import write

Row = Mapping[str, Any]


def write_object(document: Row) -> None:
    import json

    write(json.dumps(_strict(document), allow_nan=False))


def write_named_rows(label: str, rows: Mapping[str, Row], columns: Sequence[str]) -> None:
    write_rows([label], (([name], row) for name, row in rows.items()), columns)


def write_rows(
    labels: list[str], rows: Iterable[tuple[list[str], Row]], columns: Sequence[str]
) -> None:
    """Write CSV in which each row has its labels, and then its figure for each of `columns`."""
    import csv

    from bugs_cli.files.draws.exporting import as_text

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*labels, *columns])
    writer.writerows(
        [*map(as_text, names), *(_strict(row[key]) for key in columns)] for names, row in rows
    )
    write(text.getvalue().removesuffix("\n"))


def _strict(value: Any) -> Any:
    """Put None in place of each number that JSON cannot hold."""
    if isinstance(value, Mapping):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
