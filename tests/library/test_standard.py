"""A library is a value: what is added for one model works there, and nowhere else."""

import math
import subprocess
import sys
from collections import Counter

import pytest
from small_graphs import refusal

from bugs_cli.api.model import Model
from bugs_cli.errors import BugsError, Source
from bugs_cli.inputs import load
from bugs_cli.jit.ops import log, sqrt
from bugs_cli.library.distributions.base import Distribution, distribution
from bugs_cli.library.distributions.families import BySurvival, Positive
from bugs_cli.library.functions.base import Function, function
from bugs_cli.library.parameters import POSITIVE, Param
from bugs_cli.library.standard import STANDARD


@function("hypot", axes=(0, 0))
def hypot(x, y):
    return sqrt(x * x + y * y)


@distribution("drayleigh")
class Rayleigh(Positive, BySurvival):
    params = (Param("s", POSITIVE),)

    def log_density(self, x, s):
        return log(x) - 2 * log(s) + self.log_sf(x, s)

    def log_sf(self, x, s):
        return -0.5 * (x * x) / (s * s)

    def quantile(self, log_p, log_q, s):
        return s * sqrt(-2 * log_q)


EXTENDED = STANDARD.extended(hypot, Rayleigh())


def loaded(body, library, **options):
    return load(Source("m.bug", f"model {{ {body} }}"), library=library, **options)


def test_additions_give_the_right_posterior():
    body = "x ~ drayleigh(hypot(3, 4))  zero ~ dpois(x * x)  h <- hypot(x, x)"
    model = Model(loaded(body, EXTENDED, data=[{"zero": 0}]))
    summary = model.sample("h", burnin=500, iterations=4000).summary()["h"]
    # The posterior of x is Rayleigh again, with 1 / s^2 = 1 / 25 + 2.
    mean = math.sqrt(2) * math.sqrt(math.pi / 2 / (1 / 25 + 2))
    assert summary["mean"] == pytest.approx(mean, abs=4 * summary["mcse"])
    assert summary["mcse"] < 0.03


def test_additions_work_in_overrides():
    overrides = {"a": "hypot(3, 4)", "b": "prayleigh(a, 5)"}
    data = loaded("y ~ dnorm(a, b)", EXTENDED, overrides=overrides).data
    assert (data["a"].array, data["b"].array) == pytest.approx((5, 1 - math.exp(-0.5)))


def test_additions_do_not_reach_the_next_model():
    Model(loaded("x ~ drayleigh(hypot(3, 4))", EXTENDED))
    assert refusal("x ~ drayleigh(1)").message == "there is no distribution drayleigh"
    assert refusal("x <- hypot(3, 4)").message == "there is no function hypot"
    assert refusal("x <- prayleigh(3, 4)").message == "there is no function prayleigh"
    with pytest.raises(BugsError, match="hypot cannot be used in a constant"):
        loaded("y ~ dnorm(a, 1)", STANDARD, overrides={"a": "hypot(3, 4)"})


def test_two_libraries_give_one_name_two_meanings():
    other = STANDARD.extended(hypot._replace(compute=lambda x, y: x + y))
    for library, expected in ((EXTENDED, 5), (other, 7), (EXTENDED, 5)):
        graph = Model(loaded("h <- hypot(3, 4)  x ~ dnorm(h, 1)", library)).graph
        assert graph.arena.values[graph.variables["h"].cells] == expected


@pytest.mark.parametrize("name", ["exp", "mexp", "pnorm", "dgpz", "ode", "cut", "F", "hypot"])
def test_a_function_cannot_take_a_name_that_is_in_use(name):
    with pytest.raises(BugsError, match=f"the name {name} is taken"):
        EXTENDED.extended(hypot._replace(names=(name,)))


@pytest.mark.parametrize(
    ("name", "clash"), [("dgpz", "dgpz"), ("dsum", "dsum"), ("dow", "pow"), ("density", "density")]
)
def test_nor_can_a_distribution_or_the_functions_made_from_it(name, clash):
    added = distribution(name)(type("Added", (Rayleigh,), {}))()
    with pytest.raises(BugsError, match=f"the name {clash} is taken"):
        STANDARD.extended(added)


def test_additions_cannot_clash_with_each_other():
    with pytest.raises(BugsError, match="the name hypot is taken"):
        STANDARD.extended(hypot, hypot)


def test_a_lookup_finds_every_standard_meaning_of_a_name():
    lookups = {Distribution: STANDARD.distributions_named, Function: STANDARD.functions_named}
    for kind, named in lookups.items():
        meanings = Counter(name for entry in STANDARD.entries(kind) for name in entry.names)
        assert {name: len(named(name)) for name in meanings} == meanings


def test_rare_modules_are_loaded_only_when_needed():
    script = """if True:
        import sys
        from bugs_cli.library.standard import STANDARD
        def loaded(): return any(name.endswith(("reliability", "spectral")) for name in sys.modules)
        STANDARD.distributions_named("dbin"), STANDARD.functions_named("sum")
        print(loaded(), bool(STANDARD.distributions_named("dgpz")), loaded())"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert output.split() == ["False", "True", "True"]
