"""How large a graph may be. Where it can be told early, too much is refused before it is made."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from bugs_cli.errors import BugsError, Span
from bugs_cli.jit.ir.arena import MOST_CELLS, TooLarge

MOST_ROWS = 20_000_000  # of one statement; and the elements of its ranges, if they differ in length
MOST_ROWS_IN_ALL = 100_000_000
MOST_ELEMENTS = 50_000_000  # of one variable or range
MOST_DIMENSIONS = 16
MOST_INNER_NODES = 2000  # that depend on the dummies of one ode, integral or solution
LONGEST_INNER_CHAIN = 40


def check_rows(count: float, span: Span) -> None:
    if count > MOST_ROWS:
        message = f"this loop would run {count:.3g} times, and the limit is {MOST_ROWS:,}"
        raise BugsError(message, span)


@contextmanager
def size_limit(span: Span) -> Iterator[None]:
    try:
        yield
    except TooLarge as excess:
        count = min(excess.args[0], 1e300)
        message = f"this needs {count:.3g} values, and the limit for a model is {MOST_CELLS:,}"
        raise BugsError(message, span) from None
    except MemoryError:
        raise BugsError("there is not enough memory for this statement", span) from None
    except RecursionError:
        message = "this statement is at the end of too long a chain of definitions"
        hint = "look for a cycle, or write the sizes of the variables out"
        raise BugsError(message, span, hint=hint) from None
