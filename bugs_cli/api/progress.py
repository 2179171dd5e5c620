"""How long work reports its progress to a caller that wants to show it."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

Progress = Callable[[int], None]  # is called with the count that has been reached
Label = Callable[[int], str]  # names the work at a count
# Opens a bar, given its label, its length and the count at its start.
ProgressBar = Callable[[Label, int, int], AbstractContextManager[Progress | None]]


def no_bar(label: Label, total: int, start: int) -> AbstractContextManager[None]:
    return nullcontext()
