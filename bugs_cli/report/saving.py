"""Writing CODA files for a command, with the warning that goes with them."""

from collections.abc import Callable, Sequence

from bugs_cli.errors import Notice
from bugs_cli.files.coda import DIGITS, stale_chain, write_coda
from bugs_cli.files.traces import Trace


def save_coda(
    traces: Sequence[Trace],
    stem: str,
    tell: Callable[[Notice], None],
    dialect: str = "jags",
    digits: int = DIGITS,
) -> None:
    write_coda(traces, stem, dialect, digits)
    if stale := stale_chain(stem, dialect, len(traces[0].values)):
        message = f"{stale} is left from a run with more chains, and R would read it with these"
        tell(Notice(message, hint="delete it, or choose another stem"))
