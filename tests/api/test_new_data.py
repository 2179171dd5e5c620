"""`Model.with_data`: the same model for other values of its data."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bugs_cli import BugsError, compile_model

TEXT = """model {
  for (i in 1:N) { y[i] ~ dbin(ilogit(a + b * x[i]), n[i]) }
  a ~ dnorm(0, 0.1)
  b ~ dnorm(0, 0.1)
}"""
DATA = {"N": 4, "x": [-1, 0, 1, 2], "n": [9, 9, 9, 9], "y": [2, 4, 5, 8]}


def draws(model):
    return model.sample("a", "b", "deviance", burnin=500, iterations=2000).draws("deviance")


@pytest.mark.parametrize(
    "new",
    [
        {"y": [7, 6, 2, 1]},
        {"x": [3, 1, 1, 0.5], "n": [9, 20, 5, 8]},
        {"y": [2, np.nan, 5, 8]},
        {"x": [0, 0, 0, 0]},  # b then has no data
        {"N": [4], "y": [0, 0, 0, 0]},
    ],
)
def test_it_gives_the_draws_of_a_fresh_build_and_leaves_the_first_model_alone(new):
    model = compile_model(text=TEXT, data=DATA)
    before, other = draws(model), model.with_data(new)
    assert_array_equal(draws(other), draws(compile_model(text=TEXT, data=DATA | new)))
    assert_array_equal(draws(model), before)
    assert (draws(other) != before).any()


def test_no_file_is_read_again_and_replacements_add_up(tmp_path):
    (model_file := tmp_path / "model.bug").write_text(TEXT)
    (table := tmp_path / "design.csv").write_text("x,n\n-1,9\n0,9\n1,9\n2,9\n")
    model = compile_model(model_file, data=[table, {"N": 4, "y": [0] * 4}], sampler="gibbs")
    model_file.unlink()
    table.unlink()
    other = model.with_data({"y": [1, 2, 3, 4]}).with_data({"n": [5] * 4})
    data = DATA | {"y": [1, 2, 3, 4], "n": [5] * 4}
    assert_array_equal(draws(other), draws(compile_model(text=TEXT, data=data, sampler="gibbs")))


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ({"y": [2, 4, 5, 10]}, r"y\[4\]"),
        ({"y": [2, 4, 5]}, "the new y has size 3, but the old one has 4"),
        ({"Y": [2, 4, 5, 8]}, "Y is not among the model's data"),
        ({"y": [[2, 4], [5]]}, "not a rectangular array"),
        ({"x": [0, 1, 2, 3]}, "x is part of an override"),
        ({"N": 3}, "N is part of an override"),
        ({"k": 3}, "k is part of an override"),
    ],
)
def test_new_data_that_do_not_suit_are_refused(new, message):
    data = {name: values for name, values in DATA.items() if name != "N"}
    model = compile_model(text=TEXT, data=data | {"k": 2}, overrides={"N": "length(x)", "n[k]": 9})
    with pytest.raises(BugsError, match=message):
        model.with_data({"y": DATA["y"]}).with_data(new)


def test_a_factor_keeps_the_codes_of_its_labels():
    text = "model { for (i in 1:2) { y[i] ~ dnorm(m[g[i]], 1)  m[i] ~ dnorm(0, 1) } }"
    model = compile_model(text=text, data={"y": [1, 2], "g": ["a", "b"]})
    with pytest.raises(BugsError, match="g is a factor"):
        model.with_data({"g": [2, 1]})
