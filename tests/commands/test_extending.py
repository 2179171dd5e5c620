"""A run that is given no length goes on until its diagnostics pass, or its budget ends."""

import json
from pathlib import Path

import numpy as np
import pytest
from shell import pybugs

from bugs_cli import compile_model, load_run
from bugs_cli.api import limits
from bugs_cli.api.run import Run
from bugs_cli.api.stored import checkpoints

# One node at a time, a and b crawl along their ridge. Each has mean y / (2 + 1 / t).
RIDGE = "model { a ~ dnorm(0, 1)  b ~ dnorm(0, 1)  y ~ dnorm(a + b, t) }"
CALL = "ridge.bug --data ridge.dat --sampler gibbs --format json"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ridge.bug").write_text(RIDGE)
    Path("ridge.dat").write_text("list(y = 2, t = 100)")
    Path("far.txt").write_text("list(a = 1.0E14, b = -1.0E14)")


def run(options="", command=f"run {CALL}"):
    result = json.loads(pybugs(f"{command} {options}").out)
    result.pop("seconds", None)
    return result


def assert_right(result):
    node = result["nodes"]["a"]
    assert result["warnings"] == [] and abs(node["mean"] - 2 / 2.01) < 4 * node["mcse"]


def test_a_slow_chain_goes_on_and_python_and_a_sweep_do_the_same():
    assert_right(result := run())
    assert result["iter"] > 1000
    draws = compile_model("ridge.bug", data="ridge.dat", sampler="gibbs").sample().draws("a")
    assert draws.shape == (1, result["iter"])
    assert draws.mean() == pytest.approx(result["nodes"]["a"]["mean"])
    easy, slow = run("--grid t=1,100", f"sweep {CALL}")["cells"]
    assert (easy["burnin"], easy["iter"], slow["nodes"]) == (1000, 1000, result["nodes"])


def test_the_burn_in_grows_to_cover_a_drift_unless_it_is_given():
    assert_right(result := run("--inits far.txt"))
    assert result["burnin"] > 1000
    given = run("--inits far.txt --burnin 1000")
    assert given["burnin"] == 1000 < given["iter"]


def test_a_given_length_stands():
    result = run("--iter 1000")
    assert (result["burnin"], result["iter"]) == (1000, 1000) and result["warnings"]


@pytest.mark.parametrize(
    ("budget", "value"),
    [("BUDGET_ITERATIONS", 30_000), ("BUDGET_OPERATIONS", 1e7), ("BUDGET_VALUES", 30_000)],
)
def test_each_budget_ends_a_run_with_a_warning(monkeypatch, budget, value):
    monkeypatch.setattr(limits, budget, value)
    reply = pybugs(f"run {CALL} --set t=1.0E8 --save a.run")
    result = json.loads(reply.out)
    assert 2000 < result["burnin"] + result["iter"] <= 30_000
    assert result["warnings"] and "budget" in reply.err
    assert "already finished" in pybugs("resume a.run").err


@pytest.mark.parametrize("stop", [1500, 2000, 3000, 4700])
def test_a_resumed_run_stops_where_an_unbroken_one_would(monkeypatch, stop):
    whole = run("--inits far.txt --save whole.run")
    advance = Run.advance

    def interrupted(self, iterations, *arguments, **settings):
        advance(self, min(iterations, stop - self.iteration), *arguments, **settings)
        if self.iteration == stop:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Run, "advance", interrupted)
        patch.setattr(checkpoints, "SECONDS_BETWEEN", 0)
        assert pybugs(f"run {CALL} --inits far.txt --save broken.run").status == 130
    assert run("--format json", "resume broken.run") == whole
    assert np.array_equal(*(load_run(f"{name}.run").draws("a") for name in ("whole", "broken")))


def test_the_budget_counts_the_steps_of_solvers_and_of_nuts():
    def cost(mean, sampler, ridge=1):
        text = f"""model {{ a ~ dnorm(0, 1)  b ~ dt(0, 1, 5)  F(x) <- exp(a * x)
                            c <- integral(F(x), 0, 1, 0.000001)  y ~ dnorm({mean} + b, t) }}"""
        run = compile_model(text=text, data={"y": 1, "t": ridge}, sampler=sampler).start()
        run.advance(30)
        return run.chains[0].iteration_operations()

    assert cost("c", "gibbs") > 50 * cost("exp(a)", "gibbs")
    assert cost("exp(a)", "nuts", ridge=1e5) > 2 * cost("exp(a)", "nuts")
