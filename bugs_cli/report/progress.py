"""A progress bar on stderr, shown only on a terminal and removed when the work ends."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bugs_cli.report.streams import is_terminal


@contextmanager
def progress_bar(
    label: Callable[[int], str], total: int, start: int = 0
) -> Iterator[Callable[[int], None] | None]:
    """Yield a function to call with the count reached, or None where nobody would see it."""
    if not is_terminal(sys.stderr):
        yield None
        return
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        MofNCompleteColumn,
        Progress,
        TextColumn,
        TimeRemainingColumn,
    )

    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = bar.add_task(label(start), total=total)
    with bar:
        yield lambda count: bar.update(task, completed=count - start, description=label(count))
