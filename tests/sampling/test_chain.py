"""A chain's draws depend on its seed alone, and its failures are explained."""

import numpy as np
import pytest
from sampling.chains import SAMPLERS, cells_named, engine_for, record, start

from bugs_cli.errors import BugsError
from bugs_cli.sampling.chain import Chain

MODEL = """
    m ~ dnorm(0, 1)  t ~ dgamma(2, 2)  w[1:2] ~ ddirch(a[])
    for (i in 1:4) {
      u[i] ~ dnorm(m, t)  z[i] ~ dcat(w[])  y[i] ~ dpois(z[i] * exp(u[i]))  new[i] ~ dnorm(u[i], 1)
    }
    late ~ dexp(t)I(2, )  n ~ dpois(3)  k ~ dbin(w[1], n)"""
TIED = "m ~ dgamma(2, 1)  for (i in 1:4) { u[i] ~ dpois(m * i) }  k ~ sum(u[])"
DATA = {"a": [1, 1], "y": [0, 3, 1, 7], "k": 2}


def build_engine(kind):
    return engine_for(TIED, k=9) if kind == "tied" else engine_for(MODEL, kind, **DATA)


@pytest.fixture(scope="module", params=[*SAMPLERS, "tied"])
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def engine(kind):
    return build_engine(kind)


def draws(chain, count, names="mu"):
    return record(chain, cells_named(chain.engine.graph, names), count)


def test_batches_do_not_change_the_draws(engine):
    chain = start(engine)
    pieces = [draws(chain, count) for count in (1, 8, 1, 33, 0, 257)]
    assert np.array_equal(np.vstack(pieces), draws(start(engine), 300))
    assert not np.array_equal(pieces[0], draws(start(engine, seed=2), 1))


def test_thinning_keeps_some_of_the_same_draws(engine):
    cells = cells_named(engine.graph, "mu")
    out = np.empty((14, len(cells)))
    assert start(engine).advance(100, engine.recorder(cells), out, thin=7, skip=3) == 14
    assert np.array_equal(out, draws(start(engine), 100)[3::7])


def test_monitors_do_not_change_the_draws(engine):
    others = [name for name in engine.graph.unobserved() if name not in ("m", "u")]
    watched, unwatched = start(engine), start(engine)
    first = draws(watched, 50, ["m", "u", "deviance", *others])
    unwatched.advance(49)
    assert np.array_equal(first[-1:, :5], draws(unwatched, 1))
    assert np.array_equal(draws(watched, 50), draws(unwatched, 50))


@pytest.mark.parametrize("adapting", [True, False])
def test_a_snapshot_goes_on_with_the_same_draws_in_a_new_engine(engine, kind, adapting):
    chain, names = start(engine), list(engine.graph.unobserved())
    draws(chain, 45, names)
    if not adapting:
        chain.end_adaptation()
    other = build_engine(kind)
    restored = Chain.restored(other, chain.snapshot())
    assert other.fingerprint() == engine.fingerprint()
    assert (restored.iteration, restored.adapting) == (45, adapting)
    assert np.array_equal(draws(restored, 150, names), draws(chain, 150, names))


def failure(body, sampler="gibbs", inits=None, **data):
    chain = start(engine_for(body, sampler, **data), **inits or {})
    with pytest.raises(BugsError) as caught:
        chain.advance(2000)
    notice = caught.value.notice
    return notice.span.line, " ".join([notice.message, *notice.notes])


def test_an_improper_conditional_is_named_with_its_line_and_values():
    body = """z ~ dcat(w[])  y ~ dnorm(m[z], 1)
              for (k in 1:2) { m[k] ~ dflat() }"""
    line, text = failure(body, inits={"m": [0, 99]}, w=[1, 1], y=0)
    assert line == 2
    assert "m[2] cannot be sampled at iteration 1 of chain 1" in text and "m[2] = 99" in text


def test_when_two_variables_fail_the_one_between_them_is_not_blamed():
    body = """z ~ dcat(w[])  y ~ dnorm(step(z - 2) * (a + c) + b, 1)
              a ~ dflat()
              b ~ dnorm(0, 1)
              c ~ dflat()"""
    _, text = failure(body, "gibbs", w=[1, 0], y=0)
    assert text.startswith(("a cannot be sampled", "c cannot be sampled"))


def test_a_parameter_that_a_cut_makes_invalid_is_named_with_its_line_and_values():
    body = """a ~ dnorm(1, 1)  t <- cut(a)  m ~ dt(0, 1, 3)
              y ~ dpois(t + exp(m) / 99)"""
    line, text = failure(body, inits={"a": 1}, y=1)
    assert line == 2
    assert "the lambda of dpois must be zero or more" in text and "a = -" in text


@pytest.mark.parametrize(
    ("statement", "words"),
    [("new ~ dnorm(0, t)", "the tau of dnorm must be positive"), ("new <- sqrt(t)", "t = -")],
)
def test_undefined_draws_of_a_monitor_are_explained_once(statement, words):
    engine = engine_for(f"t ~ dnorm(1, 1)  y ~ dnorm(t, 1)\n{statement}", y=1)
    chain = start(engine)
    watched = [draws(chain, 300, ["t", "new"]) for _ in range(2)]
    (notice,) = chain.notices
    assert (notice.message, notice.span.line) == ("new is undefined in some draws", 2)
    assert words in notice.notes[0]
    assert np.array_equal(watched[0][:, :1], draws(start(engine), 300, "t"))


def test_values_include_fresh_draws_of_unsampled_nodes_and_leave_the_chain_alone():
    engine = engine_for("m ~ dnorm(0, 1)  y ~ dnorm(m, 1)  new ~ dnorm(m, 1.0E8)", y=1)
    asked, other = start(engine), start(engine)
    for _ in range(3):
        asked.advance(5)
        values = asked.values()
        assert values["new"] == pytest.approx(values["m"], abs=1e-3)
    other.advance(15)
    assert other.values()["m"] == values["m"]
