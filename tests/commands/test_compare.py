import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from shell import pybugs

Y = np.array([0.9, 1.7, 0.2, 1.1, -0.3, 1.4])
MODEL = "model { for (i in 1:6) { y[i] ~ dnorm(mu, 1) }\n mu ~ PRIOR\n next ~ dnorm(mu, 1) }"
PRIORS = {"tight.bug": 25.0, "wide.bug": 1.0}
BOTH = "compare tight.bug wide.bug --data y.dat"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, precision in PRIORS.items():
        Path(name).write_text(MODEL.replace("PRIOR", f"dnorm(0, {precision})"))
    Path("y.dat").write_text(f"list(y = c{tuple(Y.tolist())})")


def document(line):
    reply = pybugs(f"{line} --format json")
    assert reply.status == 0, reply.err
    return json.loads(reply.out)


def test_weights_criteria_and_the_average_agree_with_closed_forms():
    found = document(f"{BOTH} --prior-weights 3,1 --average mu,next")
    precisions = np.array(list(PRIORS.values()))
    logs = [stats.multivariate_normal(cov=np.eye(6) + 1 / p).logpdf(Y) for p in precisions]
    weights = np.exp(logs) * [3, 1] / (np.exp(logs) @ [3, 1])
    means, variances = Y.sum() / (6 + precisions), 1 / (6 + precisions)
    for k, row in enumerate(found["models"].values()):
        assert row["log_evidence"] == pytest.approx(logs[k], abs=5 * row["se"])
        assert row["log_bayes_factor"] == pytest.approx(logs[k] - max(logs), abs=0.05)
        assert row["weight"] == pytest.approx(weights[k], abs=0.02)
        assert row["pd"] == pytest.approx(6 * variances[k], rel=0.15)
    mean = weights @ means
    for name, noise in (("mu", 0), ("next", 1)):
        row, variance = found["average"][name], weights @ (variances + (means - mean) ** 2) + noise
        assert row["mean"] == pytest.approx(mean, abs=4 * row["mcse"])
        assert row["sd"] == pytest.approx(np.sqrt(variance), rel=0.05)
    tight, wide = found["models"].values()
    assert tight["loo_difference"] == pytest.approx(tight["loo"] - wide["loo"])
    assert wide["loo_difference_se"] == 0 < tight["loo_difference_se"]


def test_saved_runs_give_their_own_draws_or_go_on_for_what_they_lack():
    run = document("run tight.bug --data y.dat --save tight.run --monitor mu,deviance")
    pybugs("run wide.bug --data y.dat --save wide.run --monitor next")
    before = Path("wide.run").read_bytes()
    reply = pybugs("compare tight.run wide.run --no-evidence --format json")
    tight, wide = json.loads(reply.out)["models"].values()
    assert tight["mean_deviance"] == pytest.approx(run["nodes"]["deviance"]["mean"])
    assert wide["pd"] == pytest.approx(6 / 7, rel=0.25) and wide["log_evidence"] is None
    assert "wide.run has no draws of mu" in reply.err and "tight.run has no" not in reply.err
    assert Path("wide.run").read_bytes() == before


def test_an_improper_prior_leaves_the_criteria_but_no_weights_or_average():
    Path("wide.bug").write_text(MODEL.replace("PRIOR", "dflat()"))
    reply = pybugs(f"{BOTH} --format csv")
    assert reply.status == 0 and "wide.bug: the model has no evidence" in reply.err
    headings, _, wide = (line.split(",") for line in reply.out.splitlines())
    row = dict(zip(headings, wide, strict=True))
    assert row["weight"] == "" and float(row["pd"]) == pytest.approx(1, rel=0.15)
    assert pybugs(f"{BOTH} --average mu").status == 1


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (MODEL.replace("1:6", "1:5"), "y (5 values)"),
        (
            "data { for (i in 1:6) { z[i] <- exp(y[i]) } }" + MODEL.replace("y[", "z["),
            "in wide.bug, z[1] is 2.4596",
        ),
    ],
)
def test_models_of_other_observations_are_refused(other, words):
    Path("wide.bug").write_text(other.replace("PRIOR", "dnorm(0, 1)"))
    reply = pybugs(BOTH)
    assert reply.status == 1 and "different observations" in reply.err and words in reply.err


def test_runs_on_other_values_are_refused_and_the_value_is_named():
    Path("other.dat").write_text(Path("y.dat").read_text().replace("1.7", "1.8"))
    pybugs("run wide.bug --data other.dat --save other.run --iter 10")
    reply = pybugs("compare tight.bug other.run --data y.dat")
    assert reply.status == 1 and "in other.run, y[2] is 1.8" in reply.err


def test_an_influential_case_is_named():
    Path("y.dat").write_text("list(y = c(0, 0, 0, 0, 0, 0))")
    own = """model { for (i in 1:6) { y[i] ~ dnorm(b[i], 1)
        b[i] ~ dnorm(0, pow(1000, 5 - 6 * equals(i, 4))) } }"""
    Path("own.bug").write_text(own)
    reply = pybugs("compare own.bug --data y.dat --no-evidence")
    assert "Pareto k is above 0.7 for y[4]" in reply.err and "max k" in reply.out


@pytest.mark.parametrize(
    "options",
    [
        "--prior-weights 1",
        "--prior-weights 1,-1",
        "--prior-weights 0,0",
        "--prior-weights 1,nan",
        "--average mu --no-evidence",
        "--new y.dat",
        "wide.bug",
    ],
)
def test_wrong_calls(options):
    assert pybugs(f"{BOTH} {options}").status == 2
