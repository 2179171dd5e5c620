"""The burn-in's choice between plans."""

import json

import numpy as np
import pytest
from sampling.chains import assert_means, cells_named, engine_for, record, samplers_of, start
from scipy import special, stats
from shell import pybugs

from bugs_cli import compile_model, load_run
from bugs_cli.sampling import trials, tuning
from bugs_cli.sampling.strategies import RIVALS, STRATEGIES

# The few missing counts say little about the rate, so to sum over them is wasted work.
GAPS = "a ~ dunif(0, 10); for (t in 2:40) { y[t] ~ dpois(a + 0.4 * y[t - 1]) }"
SERIES = np.random.default_rng(1).poisson(6, 40).astype(float)
SERIES[2:38:4] = np.nan
RIDGE = """p ~ dunif(0, 1); m ~ dunif(0, 30)
  for (i in 1:60) { n[i] ~ dpois(m); for (j in 1:3) { y[i, j] ~ dbin(p, n[i]) } }"""


@pytest.fixture(autouse=True)
def _small_models_are_tried(monkeypatch):
    monkeypatch.setattr(tuning, "TRIAL_LEAST_WORK", 0)
    monkeypatch.setattr(tuning, "TRIAL_PASSES_WITH_STATES", 0)


def burnt_in(engine):
    chain = start(engine)
    chain.advance(400)
    chain.end_adaptation()
    return chain


def test_a_cheaper_plan_takes_over_and_has_the_posterior():
    engine = engine_for(GAPS, y=SERIES)
    chain = burnt_in(engine)
    assert samplers_of(engine, "y") == {"summed out"}
    assert "summed out" not in samplers_of(chain.engine, "y")
    assert [notice.severity for notice in chain.notices] == ["note"] and chain.iteration == 400

    rates, counts = np.linspace(0.01, 9.99, 500)[:, None], np.arange(40)
    logs = 0
    for before, now, after in zip(SERIES, SERIES[1:], [*SERIES[2:], 0], strict=False):
        if np.isnan(now):
            both = stats.poisson.logpmf(counts, rates + 0.4 * before)
            both += stats.poisson.logpmf(after, rates + 0.4 * counts)
            logs += special.logsumexp(both, axis=1)
        elif not np.isnan(before):
            logs += stats.poisson.logpmf(now, rates[:, 0] + 0.4 * before)
    draws = record(chain, cells_named(engine.graph, "a"), 5000)
    assert_means(draws, special.softmax(logs) @ rates)


def test_a_plan_that_mixes_slowly_loses():
    rng = np.random.default_rng(1)
    chain = burnt_in(engine_for(RIDGE, y=rng.binomial(rng.poisson(6, (60, 1)), 0.3, (60, 3))))
    assert samplers_of(chain.engine, "n") == {"summed out"}
    assert "kept the first" in chain.notices[0].message


def test_a_stuck_plan_loses_however_efficient_it_looks(monkeypatch):
    """One at a time no state can change, so the mean is drawn quickly from half its posterior."""
    body = """z[1] ~ dbern(0.5); for (t in 2:20) { z[t] ~ dbern(z[t - 1]) }
              m ~ ddexp(0, 1); for (t in 1:20) { y[t] ~ dt(m * (2 * z[t] - 1), 1, 4) }"""
    stuck = STRATEGIES["gibbs"]._replace(moves=[])
    for name, (method, _) in RIVALS.items():
        monkeypatch.setitem(RIVALS, name, (method, stuck))
    monkeypatch.setattr(tuning, "TRIAL_MARGIN", 1e-9)
    monkeypatch.setattr(tuning, "SEARCH_COSTLIEST_SWEEP", 0)
    y = np.full(20, 0.45)
    assert not burnt_in(engine_for(body, y=y)).engine.variant.rival
    monkeypatch.setattr(trials, "_agree", lambda a, b: True)
    assert burnt_in(engine_for(body, y=y)).engine.variant.rival


@pytest.mark.parametrize("saved_at", [100, 300])
def test_a_trial_depends_on_neither_batches_nor_saving(saved_at, tmp_path):
    whole, parts = (
        compile_model(text=f"model {{ {GAPS} }}", data={"y": SERIES}).start(chains=2) for _ in "ab"
    )
    whole.update(400)
    parts.update(saved_at)
    parts.save(tmp_path / "a.run")
    parts = load_run(tmp_path / "a.run")
    parts.update(400 - saved_at)
    for run in (whole, parts):
        run.monitor("a", "y[3]")
        run.update(1000)
    assert all(chain.engine.variant.rival for chain in parts.chains)
    assert (whole.draws("y[3]") == parts.draws("y[3]")).all()


def test_check_lists_the_candidates(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pybugs("example voles")
    assert "samplers that sum nothing out, and samplers that do" in pybugs("check voles.bug").out
    assert not json.loads(pybugs("check voles.bug --sampler nuts --format json").out)["candidates"]
