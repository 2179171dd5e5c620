"""What each element is taken for, and where the text cannot tell."""

import numpy as np
import pytest
from evidence_checks import agrees, evidence
from scipy import integrate, stats
from small_graphs import build

from bugs_cli.api.data_groups import observed_and_constant
from bugs_cli.errors import BugsError
from bugs_cli.graph.meanings.assign import Meaning
from bugs_cli.graph.meanings.likelihood import deviance_caveats
from bugs_cli.inference.compare.pointwise import Pointwise
from bugs_cli.inference.observed_cases import Cases
from bugs_cli.inference.states import States

NA = np.nan
DATA = {"y": [0.5, 1.5], "low": [0, 1], "ones": [1, 1], "mixed": [0, 1]}
READS_X = "for (i in 1:2) { y[i] ~ dnorm(x[i], 1) }\n"
READS_M = "for (i in 1:2) { y[i] ~ dnorm(m, 1) }\n"


def graph_of(statements, **data):
    dialect = "jags" if "dinterval" in statements or "dround" in statements else "winbugs"
    return build(statements + "\n m ~ dnorm(0, 1)", dialect, **DATA | data)


def loop(statements):
    return f"for (j in 1:2) {{ {statements} }}"


@pytest.mark.parametrize(
    ("body", "data", "expected"),
    [
        (READS_X + loop("x[j] ~ dnorm(m, 1)"), {"x": [1, NA]}, "OBSERVED MISSING"),
        (READS_X + "x[2] ~ dnorm(m, 1) I(0, )", {"x": [1, NA]}, "- BOUNDED"),
        (READS_X + loop("x[j] ~ dnorm(m, 1) I(0, )"), {}, "BOUNDED BOUNDED"),
        (READS_X + loop("x[j] ~ dnorm(0, 1) I(low[j], )"), {}, "BOUNDED BOUNDED"),
        (READS_X + loop("x[j] ~ dnorm(0, 1) C(low[j], )"), {}, "CENSORED CENSORED"),
        (READS_X + loop("x[j] ~ dnorm(0, 1) I(0, )"), {"x": [NA, NA]}, "CENSORED CENSORED"),
        (READS_X + loop("x[j] ~ dnorm(0, 1)\n ones[j] ~ dround(x[j], 0)"), {}, "CENSORED CENSORED"),
        (loop("x[j] ~ dnorm(0, 1) I(low[j], )"), {}, "CENSORED CENSORED"),
        (loop("x[j] ~ dnorm(m, 1) I(0, )"), {}, "CENSORED CENSORED"),
        ("x[1] ~ dnorm(0, 1) I(0, )\n x[2] ~ dnorm(x[1], 1) I(1, )", {}, "CENSORED CENSORED"),
        # An element that nothing reads is like the others of its statement.
        (loop("x[j] ~ dnorm(m, 1) I(0, )") + "y[1] ~ dnorm(x[1], 1)", {}, "BOUNDED BOUNDED"),
        # A prior stays one when the data that it explains are not given.
        (loop("x[j] ~ dnorm(m, 1) I(0, )\n w[j] ~ dnorm(x[j], 1)"), {}, "BOUNDED BOUNDED"),
        ("x[1] ~ dpois(m * m)\n x[2] ~ dbern(exp(-m * m))", {"x": [0, 1]}, "TRICK TRICK"),
        (loop("x[j] ~ dpois(exp(m))"), {"x": [0, 0]}, "OBSERVED OBSERVED"),
        (loop("x[j] ~ dbern(p[j])\n logit(p[j]) <- m"), {"x": [1, 1]}, "OBSERVED OBSERVED"),
        (loop("x[j] ~ dbin(exp(-m * m), 2)"), {"x": [1, 1]}, "OBSERVED OBSERVED"),
        (loop("x[j] ~ dbern(step(e[j]))\n e[j] ~ dnorm(m, 1)"), {"x": [1, 1]}, "FUNCTION FUNCTION"),
        (READS_M + loop("x[j] ~ dbern(step(m + j))"), {"x": [1, 1]}, "CONSTRAINT CONSTRAINT"),
    ],
)
def test_each_element_has_its_own_meaning(body, data, expected):
    graph = graph_of(body, **data)
    codes = graph.meanings.of_cell[graph.variables["x"].cells]
    assert " ".join(Meaning(code).name if code else "-" for code in codes) == expected
    assert not graph.meanings.doubts


@pytest.mark.parametrize(
    ("body", "data", "choice"),
    [
        (READS_X + loop("x[j] ~ dnorm(m, 1) I(low[j], )"), {}, "C(,)"),
        (READS_X + loop("x[j] ~ dnorm(m, 1) I(0, )"), {"x": [1, NA]}, "C(,)"),
        ("x ~ dnorm(0, 1) I(1, 2)", {}, "C(,)"),
        ("x ~ dnorm(c, 1) I(1, 2)\n y[1] ~ dnorm(c, 1)", {"c": 0}, "C(,)"),
        (READS_X + loop("x[j] ~ dnorm(0, 1)\n mixed[j] ~ dinterval(x[j], 0)"), {}, "x as NA"),
        (READS_M + "a ~ dnorm(0, 1)\n ones[1] ~ dinterval(m - a, 0)", {}, "as NA"),
    ],
)
def test_what_the_text_leaves_open_is_refused_with_a_way_to_choose(body, data, choice):
    with pytest.raises(BugsError, match="the model does not tell") as caught:
        graph_of(body, **data).meanings.require_certain("the evidence")
    assert choice in caught.value.notice.hint and "T(,)" in caught.value.notice.hint


def test_a_bounded_parent_of_a_bounded_prior_is_drawn_within_its_bounds():
    found = evidence("a ~ dnorm(0, 1) I(0, )\n b ~ dnorm(0, 1) I(a, )\n y ~ dnorm(b, 1)", y=1.0)
    normal = stats.norm
    joint = integrate.quad(lambda b: (normal.cdf(b) - 0.5) * normal.pdf([b, 1 - b]).prod(), 0, 9)
    agrees(found, np.log(8 * joint[0]))


def test_every_order_of_sorted_means_counts_though_no_datum_reads_them():
    body = """for (j in 1:2) { d[j] ~ dnorm(0, 0.04)\n u[j] ~ dnorm(m[j], 100)
        y[j] ~ dnorm(u[j], 100) }\n m[1:2] <- sort(d[])"""
    truth = np.log(2) + stats.norm.logpdf([-4, 4], 0, np.sqrt(25.02)).sum()
    found = evidence(body, chains=1, y=[-4, 4])
    agrees(found, truth)
    assert found.labellings == 2


def test_exported_observations_are_the_data_alone():
    body = """for (i in 1:2) { z[i] <- log(y[i])\n z[i] ~ dnorm(b[i], 1) }
        b[2] ~ dnorm(0, 1)\n one ~ dinterval(b[2], 0)"""
    observed, constant = observed_and_constant(build(body, y=[1, 2], b=[0, NA], one=1))
    assert list(observed) == ["z"] and observed["z"] == pytest.approx(np.log([1, 2]))
    assert set(constant) == {"y", "b", "one"}


def test_c_where_a_parameter_would_stand_is_pointed_out():
    found = evidence("a ~ dnorm(0, 1) C(0, )\n y ~ dnorm(a, 1)", y=0.0)
    agrees(found, stats.norm.logpdf(0, 0, np.sqrt(2)))
    assert "a is taken as a parameter" in found.notices[0].message


def test_the_deviance_names_the_data_that_it_leaves_out():
    graph = graph_of(loop("e[j] ~ dnorm(0, 1)\n mixed[j] ~ dinterval(m + e[j], 0)"))
    assert "leaves out mixed[1]" in deviance_caveats(graph.meanings)[0].message


@pytest.mark.parametrize("size", [3, 7])
def test_a_partly_observed_vector_has_the_density_of_its_margin(size):
    rng = np.random.default_rng(size)
    root, y = rng.normal(size=(size, 2 * size)), rng.normal(size=(2, size))
    precision, y[0, 0], y[1, 1:3] = root @ root.T, NA, NA
    body = f"""for (i in 1:2) {{ y[i, 1:{size}] ~ dmt(m[], T[, ], 4) }}
        T[1:{size}, 1:{size}] ~ dwish(R[, ], 9)"""
    graph = build(body, y=y, m=np.ones(size), R=np.eye(size))
    states = States(graph.variables["T"].cells.ravel(), precision.reshape(1, 1, -1))
    scale = np.linalg.inv(precision)
    truth = [
        stats.multivariate_t(np.ones(seen.sum()), scale[seen][:, seen], 4).logpdf(row[seen])
        for row, seen in zip(y, ~np.isnan(y), strict=True)
    ]
    assert Pointwise(Cases(graph)).at(states)[0, 0] == pytest.approx(truth)
