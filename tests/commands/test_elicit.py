import re

import numpy as np
import pytest
from scipy import stats
from shell import pybugs
from small_graphs import build

LAWS = {
    "dbeta": stats.beta,
    "dgamma": lambda shape, rate: stats.gamma(shape, scale=1 / rate),
    "dnorm": lambda mean, tau: stats.norm(mean, tau**-0.5),
    "dlnorm": lambda mean, tau: stats.lognorm(tau**-0.5, scale=np.exp(mean)),
}


def elicited(name, chances, values):
    pairs = " ".join(f"{p}={x}" for p, x in zip(chances, values, strict=True))
    (plate,) = build(pybugs(f"elicit {name} {pairs}").out).plates
    assert plate.statement.distribution.name == name
    return LAWS[name](*(param[0] for param in plate.params))


@pytest.mark.parametrize("name", LAWS)
def test_the_line_has_the_quantiles_that_were_stated(name):
    rng = np.random.default_rng(7)
    for _ in range(20):
        chances = rng.uniform(0.01, 0.99, 2)
        values = LAWS[name](*np.exp(rng.uniform(-1.5, 5, 2))).ppf(chances)
        assert elicited(name, chances, values).cdf(values) == pytest.approx(chances, rel=1e-4)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("dbeta", [1e-9, 1e-8]),
        ("dbeta", [0.4999, 0.5001]),
        ("dbeta", [1e-6, 1 - 1e-6]),
        ("dgamma", [1e-30, 1e30]),
        ("dgamma", [1000, 1000.1]),
        ("dnorm", [-1e9, 1e9]),
        ("dnorm", [1e9, 1e9 + 1]),
    ],
)
def test_very_wide_and_very_narrow_priors(name, values):
    assert elicited(name, [0.05, 0.95], values).cdf(values) == pytest.approx([0.05, 0.95], 1e-4)


def test_numbers_are_written_as_every_dialect_reads_them():
    line = pybugs("elicit dnorm 2.5%=-1959.964 97.5%=1959.964 --name b[1]").out
    assert line == "b[1] ~ dnorm(0, 1.0E-6)\n"


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("dbeta 0.1=0.5 0.9=0.2", 1, "larger"),
        ("dnorm 0.5=1 0.5=2", 1, "larger"),
        ("dbeta 0.1=0.5 0.9=20", 1, "below 1"),
        ("dlnorm 0.1=0 0.9=2", 1, "above 0"),
        ("dnorm 0.1=-1e300 0.9=1e300", 1, "no dnorm"),
        ("dnorm 5=1 95=2", 2, "100%"),
        ("dnorm 0.1=1 0.9=nan", 2, "finite"),
        ("dnorm 0.1 0.9", 2, "likes of"),
    ],
)
def test_impossible_requests(words, status, said):
    reply = pybugs(f"elicit {words}")
    assert reply.status == status and re.search(said, reply.err) and not reply.out
