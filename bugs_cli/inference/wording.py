"""Naming nodes in messages."""

from __future__ import annotations

from collections.abc import Iterable


def listed(names: Iterable[str], shown: int = 4) -> str:
    """Such as "a, b and c", without repeats."""
    names = list(dict.fromkeys(names))
    if len(names) > shown:
        names[shown - 1 :] = [f"{len(names) - shown + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
