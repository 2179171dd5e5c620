"""A progress bar on stderr, shown only on a terminal and removed when the work ends."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from bugs_cli.api.progress import Label, Progress
from bugs_cli.report.streams import is_terminal


@contextmanager
def progress_bar(label: Label, total: int, start: int) -> Iterator[Progress | None]:
    """Yield a function to call with the count reached, or None where nobody would see it."""
    if not is_terminal(sys.stderr):
        yield None
        return
    import rich.console
    import rich.progress

    bar = rich.progress.Progress(
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.MofNCompleteColumn(),
        rich.progress.TimeRemainingColumn(),
        console=rich.console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = bar.add_task(label(start), total=total)
    with bar:
        yield lambda count: bar.update(task, completed=count - start, description=label(count))
