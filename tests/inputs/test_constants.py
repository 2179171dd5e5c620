"""A formula has the same value in `const`, in --set and in a model."""

import itertools
import math

import numpy as np
import pytest
from small_graphs import build, constant

from bugs_cli.errors import BugsError, Source
from bugs_cli.inputs import load
from bugs_cli.library.functions.base import Function
from bugs_cli.library.standard import STANDARD

NUMBERS = ["0", "(0.1 + 0.2)", "0.3", "(-2.5)", "2"]
DATA = {"v": [3.0, 1.0, 2.5], "w": [1.0, 2.0], "M": [[2.0, 0.5], [0.5, 1.0]], "A": [[1, 2], [0, 1]]}
ELEMENTWISE = {
    name: len(function.axes)
    for function in STANDARD.entries(Function)
    for name in function.names
    if function.is_elementwise
}


def written(name, arguments):
    if name[0].isalpha() and name != "neg":
        return f"{name}({', '.join(arguments)})"
    sign = "-" if name == "neg" else name
    return sign.join(arguments) if len(arguments) == 2 else sign + arguments[0]


def by_override(formula, **data):
    text = "model { y ~ dnorm(a, 1) }"
    return load(Source("m.bug", text), [data], overrides={"a": formula}).data["a"].array.item()


def by_model(formula, **data):
    return np.ravel(constant(build(f"a <- {formula}", **data), "a")).item()


def finite_or_none(evaluate, formula):
    try:
        return value if math.isfinite(value := evaluate(formula)) else None
    except BugsError:
        return None


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_every_scalar_function_agrees_with_a_model(name):
    trials = list(itertools.product(NUMBERS, repeat=ELEMENTWISE[name]))
    # Three arguments would give 125 trials, and two 25.
    formulas = [written(name, trial) for trial in trials[:: (1, 1, 3, 22)[ELEMENTWISE[name]]]]
    formulas.append(written(name, (NUMBERS[1:] * 2)[: ELEMENTWISE[name]]))
    expected = [finite_or_none(by_model, formula) for formula in formulas]
    assert [finite_or_none(by_override, formula) for formula in formulas] == expected
    assert any(value is not None for value in expected)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("equals(0.1 + 0.2, 0.3)", 1),
        ("0 * log(0)", 0),
        ("max(v, w, 0) - min(v[]) + length(M)", 6),
        ("mean(M[1, ]) + sd(w) * sqrt(2)", 2.25),
        ("sum(v * 2 - v)", 6.5),
        ("ranked(v, 2) + inprod(w, w)", 7.5),
        ("logdet(M %*% M)", 2 * math.log(1.75)),
        ("pnorm(w[1], 1, 4)", 0.5),
    ],
)
def test_functions_of_arrays_agree_with_a_model(formula, expected):
    assert by_override(formula, **DATA) == by_model(formula, **DATA) == pytest.approx(expected)


def test_constants_and_declared_sizes_use_the_library():
    text = "model m; const K = 1 + equals(0.1 + 0.2, 0.3); var M[K, ifelse(K > 1, 3, 1)]; {}"
    data = load(Source("m.bug", text), [Source("d", "list(M = c(1, 2, 3, 4, 5, 6))")]).data
    assert data["M"].array.shape == (2, 3)


def test_an_empty_vector_has_a_length_and_a_sum():
    assert by_override("length(v) + sum(v)", v=[]) == 0


@pytest.mark.parametrize(
    ("formula", "note"),
    [
        ("exp(1, 2)", None),
        ("sum(v + w)", None),
        ("sum(rep(1, 1e12))", None),
        ("sd(1)", "sd needs at least 2 elements"),
        ("logdet(A)", "the matrix must be symmetric"),
        ("ranked(M, 1)", "an argument has too many dimensions"),
        ("max(empty)", "an argument is empty"),
    ],
)
def test_arguments_that_do_not_fit_are_refused(formula, note):
    with pytest.raises(BugsError, match="cannot take these arguments") as caught:
        by_override(formula, **DATA, empty=[])
    assert caught.value.notice.notes == ((note,) if note else ())


def test_functions_of_nodes_are_refused():
    with pytest.raises(BugsError, match="cut cannot be used in a constant"):
        by_override("cut(1)")
