"""Bounds that censor nothing, or that censor what was meant to be truncated."""

import numpy as np
import pytest
from small_graphs import build

NA = np.nan
TIMES = "for (i in 1:4) { t[i] ~ dexp(r) %s }  r ~ dexp(1)"
INTERVAL = TIMES % "  lost[i] ~ dinterval(t[i], limit[i])"
RATES = "for (i in 1:3) { x[i] ~ %s  y[i] ~ dnorm(x[i], 1) }  m ~ dexp(1)"
Y = {"y": [1, 2, 3]}


def warnings(body, **data):
    notices = build(body, **data).notices
    return [f"{n.message} {n.hint}" for n in notices if n.severity == "warning"]


@pytest.mark.parametrize(
    ("body", "data", "words"),
    [
        (TIMES % "I(c[i], )", {"t": [1, 5, 2, 5], "c": [0, 5, 0, 5]}, "2 of them equal"),
        (TIMES % "C(, 5)", {"t": [1, 5, 5, 5]}, "3 of them equal"),
        (TIMES % "I(c[i], )", {"t": [NA, 5, 2, 5], "c": [0, 5, 0, 5]}, "censors nothing"),
        (TIMES % "I(0.5, )", {"t": [1, 5, 2, 5]}, "write T(,)"),
        (INTERVAL, {"t": [1, 5, 2, 5], "limit": [5] * 4, "lost": [0] * 4}, "every value of t[i]"),
        (INTERVAL, {"t": [1, 6, 2, 6], "limit": [5] * 4, "lost": [0, 1, 0, 1]}, "as NA"),
        (INTERVAL, {"t": [1, NA, 2, NA], "limit": [5] * 4}, "do not give lost"),
        (RATES % "dnorm(m, 1) I(0, )", Y, "write T(0, )"),
        (RATES % "dgamma(2, m) C(1, 4)", Y, "write T(1, 4)"),
    ],
)
def test_a_slip_is_warned_of(body, data, words):
    (warning,) = warnings(body, **data)
    assert words in warning


@pytest.mark.parametrize(
    ("body", "data"),
    [
        (TIMES % "I(c[i], )", {"t": [1, NA, 2, NA], "c": [0, 5, 0, 5]}),
        (TIMES % "I(c[i], )", {"t": [1, NA, 2, NA], "c": [1, 5, 2, 5]}),
        (TIMES % "I(c[i], )", {"t": [1, 5, 2, 5], "c": [0] * 4}),
        (TIMES % "T(1, )", {"t": [1, 5, 2, 5]}),
        (INTERVAL, {"t": [1, NA, 2, NA], "limit": [1, 5, 2, 5], "lost": [0, 1, 0, 1]}),
        (INTERVAL, {"t": [1, 3, 2, 4], "limit": [5] * 4, "lost": [0] * 4}),
        (RATES % "dnorm(m, 1) T(0, )", Y),
        (RATES % "dnorm(0, 1) I(0, )", Y),
        (RATES % "dnorm(m, 1) I(-20, 20)", Y),
        (RATES % "dbeta(m, 1) I(0.001, 0.999)", Y),
        (RATES % "dnorm(m, 1) I(low[i], )", {**Y, "low": [0, 1, 2]}),
        (RATES % "dnorm(m, 1) I(0, )", {**Y, "x": [1, NA, NA]}),
    ],
)
def test_sound_uses_are_not(body, data):
    assert not warnings(body, **data)
