"""Every command on nodes that are too near 0 or 1 for a double."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.special import digamma
from shell import pybugs

MODEL = """model {
  l ~ dgamma(1.0E-4, 1)  y ~ dpois(l)  twice <- 2 * l  seen[1] <- log(l)
  p ~ dbeta(0.001, 0.001)  r ~ dbin(p, 5)  seen[2] <- logit(p)
}"""
FILES, SHOWN = "m.bug --data m.dat", "--monitor l,twice,p,seen"
LOGS = np.array([digamma(1e-4) - np.log(2), digamma(5.001) - digamma(0.001)])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.bug").write_text(MODEL)
    Path("m.dat").write_text("list(y = 0, r = 5)")


def answer(command):
    reply = pybugs(command)
    assert reply.status == 0, reply.err
    return reply.out


def assert_logs(nodes):
    """Each is an exponential, whose sd is its mean."""
    means = [nodes[f"seen[{k}]"]["mean"] for k in (1, 2)]
    np.testing.assert_allclose(means, LOGS, rtol=5 / np.sqrt(1000))


def test_draws_are_the_nearest_doubles():
    answer(f"run {FILES} {SHOWN} --iter 3000 --save m.run")
    answer("resume m.run --more 1000")
    rows = answer("export m.run l twice p seen --csv -").splitlines()[1:]
    rate, twice, p, log, logit = np.loadtxt(rows, delimiter=",")[:, 2:].T
    np.testing.assert_allclose([rate, twice], np.exp([log, log + np.log(2)]), 1e-9, 1e-320)
    np.testing.assert_allclose(p, 1 / (1 + np.exp(-logit)), 0, 1e-15)
    assert ((rate > 0) & (rate < 1e-280)).any()


@pytest.mark.parametrize("command", ["simulate m.run", f"approx {FILES} --method variational"])
def test_other_commands_show_numbers(command):
    answer(f"run {FILES} --monitor l,p --save m.run")
    nodes = json.loads(answer(f"{command} {SHOWN} --format json"))["nodes"]
    assert [nodes[name]["median"] for name in ("l", "twice", "p")] == [0, 0, 1]


def test_a_saved_run_gives_logarithms_that_were_not_monitored():
    answer(f"run {FILES} --monitor l,p --save m.run")
    assert_logs(json.loads(answer("simulate m.run --monitor seen --format json"))["nodes"])


@pytest.mark.parametrize("sampler", ["gibbs", "nuts", "metropolis"])
def test_initial_values_next_to_an_end(sampler):
    Path("m.in").write_text("list(l = 1.0E-300, p = 0.999999999999999)")
    options = f"--inits m.in --sampler {sampler} --monitor seen --iter 20000 --format json"
    assert_logs(json.loads(answer(f"run {FILES} {options}"))["nodes"])
