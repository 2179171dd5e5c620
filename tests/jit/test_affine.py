"""What is found to be affine or quadratic, against the values that the expressions take."""

import numpy as np
import pytest

from bugs_cli.jit.interpreter import values_of
from bugs_cli.jit.ir.expressions import apply, cell, const, select, total
from bugs_cli.jit.passes.affine import affine_products, coefficients, quadratic_part

X, Y, Z = cell([0, 1, 2]), cell(3), cell(4)
DATA, CHOICE = const([2.0, 0.0, -3.0]), const([1.0, 0.0, 1.0])
MEMORY = np.array([0.3, -1.2, 2.5, 0.7, 1.9])
AFFINE = [
    X + 1,
    2 - (X - Y) / 4,
    -(DATA * X) + Y * 3 + X,
    apply("zmul", DATA, X + Y),
    select(CHOICE, 2 * X, Y - X),
]


def value(node, memory=MEMORY):
    return np.broadcast_to(values_of([node], memory)[0], 3)


@pytest.mark.parametrize("root", AFFINE, ids=repr)
def test_coefficients_give_an_affine_expression_back(root):
    linear = total(weight * leaf for leaf, weight in coefficients(root).items())
    assert value(linear) + value(root, 0 * MEMORY) == pytest.approx(value(root))
    assert quadratic_part(root, [X, Y]) == []


@pytest.mark.parametrize("part", [X * Z, 1 / X, apply("exp", X), select(Z, X, 0), X + X * X])
def test_only_a_cell_that_enters_nonlinearly_lacks_a_coefficient(part):
    found = coefficients(2 * part - 3 * Y)
    assert np.isnan(found[X].array).all()
    assert found[Y].number == -3


def test_products_need_two_affine_factors_of_the_chosen_cells():
    product, chosen = (X - 1) * (2 * Y), np.arange(5) < 4
    others = DATA * X + X * Z + apply("exp", X) * Y + product * Y + X / Y
    assert list(affine_products(apply("log", product) + others, chosen)) == [product]


@pytest.mark.parametrize(
    "root",
    [
        -0.5 * apply("exp", Z) * (X - DATA * Y) * (X - DATA * Y),
        X * Y / Z - (Y + 1) * (X - Z) + X,
        select(CHOICE, X * X, 3 * (Y * Y)) + select(Z < 0, X * Y, Y),
    ],
    ids=repr,
)
def test_what_the_quadratic_part_leaves_is_affine(root):
    rest = root - total(p.weight * p.first * p.second for p in quadratic_part(root, [X, Y]))
    step = np.array([1.0, -2.0, 0.5, 1.5, 0.0])
    mean = (value(rest, MEMORY + step) + value(rest, MEMORY - step)) / 2
    assert mean == pytest.approx(value(rest))


@pytest.mark.parametrize("root", [X * X * Y, X / Y, apply("abs", X), select(X < 0, Y, 0)], ids=repr)
def test_other_expressions_are_not_quadratic(root):
    assert quadratic_part(root, [X, Y]) is None
