"""Lists and counts in messages."""

from collections.abc import Iterable


def listed(names: Iterable[str], shown: int = 4) -> str:
    """Such as "a, b and c", without repeats. A longer list than `shown` ends in "and 5 more"."""
    names = list(dict.fromkeys(names))
    if len(names) > shown:
        names[shown - 1 :] = [f"{len(names) - shown + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
