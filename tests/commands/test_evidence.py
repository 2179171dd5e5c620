"""`pybugs evidence`, `pybugs approx` and `pybugs sweep --evidence`, as a user calls them."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats
from shell import SMALL, enter_small_model, pybugs


@pytest.fixture(autouse=True)
def _small_model(tmp_path, monkeypatch):
    enter_small_model(tmp_path, monkeypatch)


def exact(centre):
    return stats.multivariate_normal(np.full(4, centre), np.eye(4) + 1).logpdf([1, 2, 3, 4])


def test_the_evidence_in_each_format():
    said = json.loads(pybugs(f"evidence {SMALL} --format json --monitor mu").out)
    assert abs(said["log_evidence"] - exact(0)) < 4 * said["se"] < 0.01
    assert said["reliable"] and list(said["nodes"]) == ["mu"]
    (row,) = csv.DictReader(io.StringIO(pybugs(f"evidence {SMALL} --format csv").out))
    assert abs(float(row["log_evidence"]) - exact(0)) < 4 * float(row["se"])
    value, _, reliable = pybugs(f"evidence {SMALL}").out.splitlines()[-1].split()
    assert (float(value), reliable) == (round(float(row["log_evidence"]), 3), "yes")


def test_an_improper_prior_is_an_error_with_its_place():
    Path("flat.bug").write_text("model {\n for (n in 1:4) { y[n] ~ dnorm(mu, 1) }\n mu ~ dflat() }")
    reply = pybugs("evidence flat.bug --data small.dat")
    assert (reply.status, reply.out) == (1, "")
    assert "the prior of mu is improper" in reply.err and "flat.bug:3" in reply.err


def test_a_sweep_is_ranked_and_averaged_also_from_stored_cells():
    line = f"sweep {SMALL} --grid centre=0,1,3 --monitor mu --out cells"
    assert pybugs(line).status == 0
    said = json.loads(pybugs(f"{line} --evidence --format json").out)
    centres = np.array([0, 1, 3])
    weights = special.softmax([exact(centre) for centre in centres])
    assert [cell["weight"] for cell in said["cells"]] == pytest.approx(weights, abs=0.002)
    mu = said["average"]["mu"]
    assert abs(mu["mean"] - weights @ (10 + centres) / 5) < 4 * mu["mcse"]
    table = pybugs(f"{line} --evidence").out.split("By evidence")[1].splitlines()
    assert [row.split()[0] for row in table[3:6]] == ["3", "1", "0"]


def test_cells_with_different_observations_are_printed_but_not_ranked():
    Path("some.bug").write_text("model { for (n in 1:N) { y[n] ~ dnorm(mu, 1) } mu ~ dnorm(0, 1) }")
    Path("some.dat").write_text("list(y = c(1, 2, 3, 4), N = 4)")
    reply = pybugs("sweep some.bug --data some.dat --grid N=3,4 --evidence --format csv")
    assert reply.status == 1 and "different observations" in reply.err
    assert [row["weight"] for row in csv.DictReader(io.StringIO(reply.out))] == ["", ""]


@pytest.mark.parametrize("method", ["mode", "laplace", "variational"])
def test_an_approximation_has_the_table_of_a_run(method):
    line = f"{SMALL} --monitor mu,twice"
    said = json.loads(pybugs(f"approx {line} --method {method} --format json").out)
    assert said["nodes"]["twice"]["mean"] == pytest.approx(4)
    assert said["nodes"]["mu"]["sd"] == pytest.approx(0.2**0.5, rel=1e-4)
    assert said["check"]["log_evidence"] == pytest.approx(exact(0))
    table = pybugs(f"approx {line} --method {method}").out.splitlines()
    assert table[2].split() == pybugs(f"run {line}").out.splitlines()[2].split()


def test_only_a_mode_can_leave_out_the_prior():
    reply = pybugs(f"approx {SMALL} --method mode --no-prior --monitor mu --format json")
    assert json.loads(reply.out)["nodes"]["mu"]["mean"] == pytest.approx(2.5)
    assert pybugs(f"approx {SMALL} --method laplace --no-prior").status == 2
