"""Defaults, and the largest runs that are attempted."""

import operator

from bugs_cli.errors import BugsError
from bugs_cli.machine import memory_bytes

SAMPLERS = ("auto", "gibbs", "metropolis", "nuts", "tempered")
DEFAULT_SEED = 314159
DEFAULT_BURNIN = 1000
DEFAULT_ITERATIONS = 1000
DEFAULT_CAP = 1_000_000  # iterations, in a run that goes on until it has an ESS
# The budget of a run that is given no length: iterations of a chain, its burn-in included;
# and the counted operations and the stored values of all chains.
BUDGET_ITERATIONS = 100_000
BUDGET_OPERATIONS = 2e11
BUDGET_VALUES = 20_000_000
LONGEST_DEFAULT_MONITOR = 100  # elements of one variable

MAX_ITERATIONS = 10**9
MAX_CHAINS = 128
MAX_SEED = 2**64 - 1
MAX_GRID_POINTS = 10_000
_ALWAYS_STORED = 10**7  # values for which any machine has room


def whole_number(what: str, value: int, least: int, most: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise BugsError(f"{what} must be a whole number, not {value!r}") from None
    if not least <= number <= most:
        raise BugsError(f"{what} must be from {least} to {most:,}, not {number:,}")
    return number


def check_storage(values: int) -> None:
    """Refuse to keep draws that would take more than half of the machine's memory."""
    if values > _ALWAYS_STORED and values > most_stored():
        needed, allowed = 8 * values, 8 * most_stored()
        raise BugsError(
            f"keeping {values:,} monitored values would take {needed / 1e9:,.1f} GB, and the limit "
            f"is {allowed / 1e9:.1f} GB, half of this machine's memory",
            hint="monitor fewer nodes, thin the draws, or run fewer iterations",
        )


def most_stored() -> int:
    return memory_bytes() // 16
