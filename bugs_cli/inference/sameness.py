"""Whether two models explain the same observations, as any comparison of them needs."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from bugs_cli.errors import BugsError, Notice
from bugs_cli.inference.cases import Cases
from bugs_cli.inference.wording import listed

_VALUES, _DISCRETE = slice(1, 3), 3  # columns of `Cases.observations`
_HINT = "a likelihood is of particular observations, so compare models of the same ones"


def pair_cases(
    names: tuple[str, str], first: Cases, second: Cases, tell: Callable[[Notice], None]
) -> bool:
    """Refuse different observations, and say whether the cases also match one by one."""
    pair = first, second
    rows = [np.concatenate(list(cases.observations.values())) for cases in pair]
    if _layout(first) == _layout(second):
        _require_equal(names, pair, rows)
    in_order = _alike(*(own[:, _VALUES] for own in rows))
    ranked = [own[np.lexsort(own[:, _VALUES].T[::-1])] for own in rows]
    if not in_order and not _alike(*(own[:, _VALUES] for own in ranked)):
        if len(rows[0]) == len(rows[1]):
            _require_equal(names, pair, rows)
        notes = [
            f"{name} observes {_extent(cases)}" for name, cases in zip(names, pair, strict=True)
        ]
        message = f"{names[0]} and {names[1]} are models of different observations"
        raise BugsError(message, notes=notes, hint=_HINT)

    both = f"{names[0]} and {names[1]}"
    if ranked[0][:, _DISCRETE].sum() != ranked[1][:, _DISCRETE].sum():
        message = f"of {both}, one gives probabilities where the other gives densities"
        tell(
            Notice(
                message,
                notes=("they are comparable only if the density varies little over a unit",),
            )
        )
    if len(first.heads) != len(second.heads):
        message = (
            f"{both} divide the observations into {len(first.heads)} and {len(second.heads)} "
            "nodes, so their WAIC and LOO are for different predictions"
        )
        tell(Notice(message))
        return False
    if not in_order:
        message = f"{both} hold the same values in another order; they are taken as the same data"
        tell(Notice(message))
    return in_order


def _layout(cases: Cases) -> dict[str, tuple]:
    variables = cases.graph.variables
    return {name: (variables[name].shape, len(rows)) for name, rows in cases.observations.items()}


def _alike(first: np.ndarray, second: np.ndarray) -> bool:
    return first.shape == second.shape and bool(_close(first, second).all())


def _close(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.isclose(first, second, rtol=1e-9, atol=0).all(axis=1)


def _require_equal(
    names: tuple[str, str], pair: tuple[Cases, Cases], rows: list[np.ndarray]
) -> None:
    same = _close(*(own[:, _VALUES] for own in rows))
    if same.all():
        return
    notes = []
    for name, cases, own in zip(names, pair, rows, strict=True):
        cell, low, high, _ = own[same.argmin()].tolist()
        variable = cases.graph.variable_at(int(cell))
        assert variable is not None
        value = f"{low:.12g}" if low == high else f"censored, between {low:.12g} and {high:.12g}"
        notes.append(f"in {name}, {variable.element(int(cell))} is {value}")
    message = f"{names[0]} and {names[1]} are models of different observations"
    raise BugsError(message, notes=notes, hint=_HINT)


def _extent(cases: Cases) -> str:
    return listed(f"{name} ({len(rows)} values)" for name, rows in cases.observations.items())
