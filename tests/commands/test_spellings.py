"""Spellings of one model give the same figures from every command, and those are the true ones."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, stats
from shell import pybugs

from bugs_cli.files.data.reading import read_values

NA = None
SHORT = "--burnin 200 --iter 500"
GRID = np.linspace(-7, 7, 28_001)
norm = stats.norm

Y = [0.4, 1.5, 0.9, -0.2]
NORMAL = "for (i in 1:4) { y[i] ~ dnorm(a, 1) }\n"
HALF_NORMAL = {
    "T": (NORMAL + "a ~ dnorm(0, 1) T(0.5, )", {}),
    "I": (NORMAL + "a ~ dnorm(0, 1) I(0.5, )", {}),
    "C": (NORMAL + "a ~ dnorm(0, 1) C(0.5, )", {}),
    "I with constants in the data": (NORMAL + "a ~ dnorm(m, 1) I(low, )", {"m": 0, "low": 0.5}),
    "I beside an unused prior": (NORMAL + "a ~ dnorm(0, 1) I(0.5, )\n s ~ dnorm(0, 1) I(1, )", {}),
    "dinterval": (NORMAL + "a ~ dnorm(0, 1)\n one ~ dinterval(a, 0.5)", {"one": 1}),
    "dinterval of a formula": (NORMAL + "a ~ dnorm(0, 1)\n k ~ dinterval(1 - 2 * a, 0)", {"k": 0}),
    "dbern": (NORMAL + "a ~ dnorm(0, 1)\n p <- step(a - 0.5)\n one <- 1\n one ~ dbern(p)", {}),
}

TIMES = {"t": [0.3, NA, 1.1, NA], "c": [0, 0.8, 0, 1.5]}
CENSORED = {
    "I": ("for (i in 1:4) { t[i] ~ dnorm(a, 1) I(c[i], ) }", TIMES),
    "C": ("for (i in 1:4) { t[i] ~ dnorm(a, 1) C(c[i], ) }", TIMES),
    "dinterval": (
        "for (i in 1:4) { t[i] ~ dnorm(a, 1)\n late[i] ~ dinterval(t[i], c[i]) }",
        TIMES | {"late": [1, 1, 1, 1]},
    ),
    "scalars": (
        """t1 ~ dnorm(a, 1)\n t2 ~ dnorm(a, 1) I(0.8, )
        t3 ~ dnorm(a, 1)\n t4 ~ dnorm(a, 1) I(1.5, )""",
        {"t1": 0.3, "t3": 1.1},
    ),
}

PAIRS = {"y": [[0.4, 1.5], [NA, 0.9], [-0.2, NA]], "P": [[1, 0], [0, 1]]}
BOTH = "for (j in 1:2) { m[j] <- a }\n"
PARTLY_OBSERVED = {
    "scalars": ("for (i in 1:3) { for (j in 1:2) { y[i, j] ~ dnorm(a, P[j, j]) } }", PAIRS),
    "dmnorm": (BOTH + "for (i in 1:3) { y[i, 1:2] ~ dmnorm(m[], P[, ]) }", PAIRS),
    "dmnorm.vcov": (BOTH + "for (i in 1:3) { y[i, 1:2] ~ dmnorm.vcov(m[], P[, ]) }", PAIRS),
}

SHIFTED = "for (i in 1:4) { y[i] ~ dnorm(a + b[1], 1) }\n b[2] ~ dnorm(0, 1)\n"
FIXED = {
    "in the model": (SHIFTED + "b[1] <- 0", {"y": Y}),
    "in the data": (SHIFTED, {"y": Y, "b": [0, NA]}),
    "copied data": ("for (i in 1:4) { z[i] <- y[i]\n z[i] ~ dnorm(a, 1) }", {"y": Y}),
}


def normal(a):
    return norm.logpdf(np.array(Y)[:, None], a).sum(0)


def censored(a):
    return (norm.logpdf([[0.3], [1.1]], a) + norm.logsf([[0.8], [1.5]], a)).sum(0)


def with_prior(spellings):
    return {name: (f"{body}\n a ~ dnorm(0, 1)", data) for name, (body, data) in spellings.items()}


# For each model its spellings, the log likelihood of a, and the least value of a.
MODELS = {
    "bounded prior": ({k: (b, d | {"y": Y}) for k, (b, d) in HALF_NORMAL.items()}, normal, 0.5),
    "censored": (with_prior(CENSORED), censored, -7),
    "partly observed": (with_prior(PARTLY_OBSERVED), normal, -7),
    "fixed element": (with_prior(FIXED), normal, -7),
}
EVERY = [(model, name) for model, (spellings, *_) in MODELS.items() for name in spellings]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(body, data, stem="m"):
    Path(f"{stem}.bug").write_text(f"model {{\n{body}\n}}")
    Path(f"{stem}.json").write_text(json.dumps(data))
    return f"{stem}.bug --data {stem}.json"


def document(line):
    reply = pybugs(f"{line} --format json")
    assert reply.status == 0, reply.err
    return json.loads(reply.out)


def refusal(line):
    reply = pybugs(line)
    assert reply.status == 1, reply
    return reply.err


def near(row, truth):
    return abs(row["mean"] - truth) < 4.5 * row["mcse"]


@pytest.mark.parametrize(("model", "spelling"), EVERY)
def test_every_command_gives_the_true_figures(model, spelling):
    spellings, log_likelihood, least = MODELS[model]
    files, a = written(*spellings[spelling]), GRID[least - 1e-9 <= GRID]
    prior = norm.pdf(a) / norm.sf(least)
    joint = prior * np.exp(log_likelihood(a))
    evidence = integrate.simpson(joint, x=a)
    mean_deviance = -2 * integrate.simpson(joint * log_likelihood(a), x=a) / evidence

    run = document(f"run {files} {SHORT} --monitor a,deviance --save m.run")
    assert near(run["nodes"]["deviance"], mean_deviance)
    (row,) = document(f"compare m.run {SHORT} --chains 2")["models"].values()
    assert abs(row["log_evidence"] - np.log(evidence)) < 4.5 * row["se"] < 0.2
    assert row["mean_deviance"] == pytest.approx(run["nodes"]["deviance"]["mean"])

    drawn = document(f"simulate {files} --monitor a")["nodes"]["a"]
    assert near(drawn, integrate.simpson(a * prior, x=a))

    line = f"approx {files} --method mode --no-prior --monitor a"
    if spelling in ("dinterval of a formula", "dbern"):
        assert "makes the density jump" in refusal(line)
    else:
        found = document(line)
        assert found["log_likelihood"] == pytest.approx(log_likelihood(a).max(), abs=1e-5)
        assert found["nodes"]["a"]["mean"] == pytest.approx(a[log_likelihood(a).argmax()], abs=1e-3)


@pytest.mark.parametrize("model", MODELS)
def test_the_spellings_are_models_of_the_same_observations(model):
    for n, spelling in enumerate(MODELS[model][0].values()):
        assert pybugs(f"run {written(*spelling)} --burnin 0 --iter 10 --save {n}.run").status == 0
    runs = " ".join(f"{n}.run" for n in range(len(MODELS[model][0])))
    reply = pybugs(f"compare {runs} --no-evidence")
    assert reply.status == 0 and "order" not in reply.err and "densities" not in reply.err


CUTS = "for (k in 1:2) { d[k] ~ dnorm(0, 1) }\n c[1:2] <- sort(d[])\n a ~ dnorm(0, 1)\n"
GRADES = [0, 2, 1, 1, 2, 0, 2, 2]
ORDINAL = {
    "dinterval": "for (i in 1:8) { z[i] ~ dnorm(a, 1)\n y[i] ~ dinterval(z[i], c[]) }",
    "formula": "for (i in 1:8) { z[i] ~ dnorm(0, 1)\n y[i] ~ dinterval(a + z[i], c[]) }",
    "I": """for (i in 1:8) { z[i] ~ dnorm(a, 1) I(e[y[i] + 1], e[y[i] + 2]) }
        e[1] <- -50\n e[2] <- c[1]\n e[3] <- c[2]\n e[4] <- 50""",
}


@pytest.mark.parametrize("spelling", ORDINAL)
def test_ordinal_data_are_the_categories_and_not_the_latent_values(spelling):
    files = written(CUTS + ORDINAL[spelling], {"y": GRADES})
    low, high = np.meshgrid(*[np.linspace(-6, 6, 601)] * 2, indexing="ij")  # the cut points less a
    prior = 2 * stats.multivariate_normal(cov=np.eye(2) + 1).pdf(np.dstack([low, high]))
    between = np.maximum(norm.cdf(high) - norm.cdf(low), 0)
    joint = prior * norm.cdf(low) ** 2 * between**2 * norm.sf(high) ** 4
    found = document(f"evidence {files} --chains 1")
    assert abs(found["log_evidence"] - np.log(joint.sum() * 0.02**2)) < 4.5 * found["se"] < 0.5
    assert pybugs(f"graph {files} --independent a y").out.startswith("no")

    warned = pybugs(f"run {files} {SHORT} --monitor a,d,z,deviance --save m.run").err
    assert ("the deviance leaves out y[1]" in warned) == (spelling == "formula")
    if spelling == "I":
        assert "they are in its bounds" in refusal("simulate m.run --output fake.txt")
    else:
        assert pybugs("simulate m.run --output fake.txt").status == 0
        assert set(read_values("fake.txt")) == {"y"}
        assert document("simulate m.run")["nodes"]["mean(y)"]["sd"] > 0.1
        assert document(f"check {files}")["counts"]["observed"] == 8

    other = written(CUTS + ORDINAL[spelling], {"y": [*GRADES[:-1], 1]})
    pybugs(f"run {other} --burnin 0 --iter 10 --save other.run")
    assert "different observations" in refusal("compare m.run other.run")


@pytest.mark.parametrize(
    "prior",
    [
        "b ~ dnorm(0, 1) I(a, )",
        "b ~ dnorm(0, 1)\n one ~ dinterval(b, a)",
        "b ~ dnorm(0, 1)\n one ~ dinterval(b - a, 0)",
        "b ~ dnorm(0, 1)\n p <- step(b - a)\n one ~ dbern(p)",
    ],
)
def test_an_order_constraint_bears_on_the_whole_prior(prior):
    body = f"u ~ dnorm(a, 1)\n v ~ dnorm(b, 1)\n a ~ dnorm(0, 1)\n {prior}"
    files = written(body, {"u": 0.5, "v": -1, "one": 1})
    truth = norm.logpdf([0.5, -1], 0, np.sqrt(2)).sum() + np.log(2 * norm.cdf(-0.75))
    found = document(f"evidence {files} {SHORT}")
    assert abs(found["log_evidence"] - truth) < 4.5 * found["se"] < 0.2
    assert near(document(f"simulate {files} --monitor a")["nodes"]["a"], -1 / np.sqrt(np.pi))
    assert pybugs(f"graph {files} --independent a b").out.startswith("no")


@pytest.mark.parametrize(
    "prior",
    [
        "m[1:2] ~ dmnorm(zero[], P[, ]) I(low[], high[])",
        "for (j in 1:2) { m[j] ~ dnorm(zero[j], P[j, j]) I(low[j], high[j]) }",
    ],
)
def test_bounds_on_a_vector_are_those_on_its_elements(prior):
    low, high, y = np.array([0, -1]), np.array([3, 0.5]), np.array([1, 0.2])
    data = {"zero": [0, 0], "P": PAIRS["P"], "low": [0, -1], "high": [3, 0.5], "y": [1, 0.2]}
    files = written(prior + "\n for (j in 1:2) { y[j] ~ dnorm(m[j], 1) }", data)
    inside = np.diff(norm.cdf([low, high], y / 2, np.sqrt(0.5)), axis=0)
    truth = np.log(norm.pdf(y, 0, np.sqrt(2)) * inside / (norm.cdf(high) - norm.cdf(low))).sum()
    found = document(f"evidence {files} {SHORT}")
    assert abs(found["log_evidence"] - truth) < 4.5 * found["se"] < 0.2
    assert near(document(f"simulate {files}")["nodes"]["m[1]"], stats.truncnorm.mean(0, 3))


@pytest.mark.parametrize(
    "covariate",
    [
        "x[i] ~ dnorm(0, 1) I(, u[i])",
        "x[i] ~ dnorm(0, 1) C(, u[i])",
        "x[i] ~ dnorm(0, 1) I(, -0.5)",
        "x[i] ~ dnorm(0, 1)\n k[i] ~ dinterval(x[i], -0.5)",
    ],
)
def test_a_censored_covariate_is_data(covariate):
    data = {"x": [0.7, NA], "u": [9, -0.5], "k": [1, 0], "y": [0.2, -1]}
    files = written(f"for (i in 1:2) {{ {covariate}\n y[i] ~ dnorm(2 * x[i], 1) }}", data)
    hidden = integrate.quad(lambda x: norm.pdf(x) * norm.pdf(-1, 2 * x), -9, -0.5)[0]
    truth = norm.logpdf(0.7) + norm.logpdf(0.2, 1.4) + np.log(hidden)
    found = document(f"evidence {files} {SHORT}")
    assert abs(found["log_evidence"] - truth) < 4.5 * found["se"] < 0.2
    assert "other data depend on it" in refusal(f"approx {files} --method mode --no-prior")


@pytest.mark.parametrize(
    "likelihood",
    [
        "z[i] <- exp(y[i])\n z[i] ~ dnorm(a + b, 1)",
        "w[i] <- exp(y[i])\n z[i] <- w[i]\n z[i] ~ dnorm(a + b, 1)",
        "z[i] <- 0\n z[i] ~ dpois(pow(y[i] - a - b, 2) + 9)",
        "z[i] <- 1\n z[i] ~ dbin(p[i], 1)\n p[i] <- exp(-pow(y[i] - a - b, 2))",
        "z[i] <- 0\n z[i] ~ dbern(1 - exp(-pow(y[i] - a - b, 2)))",
        "z[i] <- 0\n z[i] ~ dloglik(-pow(y[i] - a - b, 2))",
    ],
)
def test_data_behind_a_transformation_or_a_trick_are_still_the_data(likelihood):
    body = f"for (i in 1:4) {{ {likelihood} }}\n a ~ dnorm(0, 1)\n b ~ dnorm(0, 1)"
    files = written(body, {"y": Y})
    answers = {"a b": "yes", "a b --given y": "no", "a y": "no", "y[1] y[2] --given a,b": "yes"}
    for question, answer in answers.items():
        assert pybugs(f"graph {files} --independent {question}").out.startswith(answer)
    pybugs(f"run {files} --burnin 0 --iter 10 --save m.run")
    pybugs(f"run {written(body, {'y': [*Y[:3], 0]})} --burnin 0 --iter 10 --save other.run")
    assert "different observations" in refusal("compare m.run other.run")
    warned = pybugs("compare m.run --no-evidence").err
    assert "z is computed from y" in warned or "z looks like" in warned


@pytest.mark.parametrize("block", ["for (i in 1:4) { z[i] <- exp(y[i]) }", "z <- exp(y)"])
def test_a_data_block_is_read_element_by_element(block):
    Path("m.json").write_text(json.dumps({"y": Y}))
    model = "model { for (i in 1:4) { z[i] ~ dnorm(a, 1) }\n a ~ dnorm(0, 1) }"
    Path("m.bug").write_text(f"data {{ {block} }}\n{model}")
    question = "graph m.bug --data m.json --independent y[1] y[2]"
    assert pybugs(question).out.endswith("y[1] <- z[1] <- a -> z[2] -> y[2]\n")
    assert pybugs(f"{question} --given a").out.startswith("yes")


def test_a_parameter_that_is_set_is_a_constant_and_no_observation():
    body = "for (i in 1:4) { y[i] ~ dnorm(b, 1) }\n b ~ dnorm(0, 0.01)"
    files = written(body, {"y": Y})
    cells = document(f"sweep {files} --grid b=0,1 --evidence --monitor deviance --iter 10")["cells"]
    assert [cell["log_evidence"] for cell in cells] == pytest.approx(normal(np.arange(2)))
    pybugs(f"run {files} --set b=0 --monitor deviance --iter 10 --save m.run")
    resumed = document("resume m.run --more 10")["nodes"]["deviance"]
    assert resumed["mean"] == pytest.approx(-2 * normal(0)[0])


def test_values_far_from_zero_differ_in_their_last_digits():
    body = "for (i in 1:4) { y[i] ~ dnorm(a, 1) }\n a ~ dnorm(2.0E9, 1)"
    for n in (1, 2):
        files = written(body, {"y": [2e9 + n * y for y in Y]})
        pybugs(f"run {files} --burnin 0 --iter 10 --save {n}.run")
    assert "y[1] is 2000000000.8" in refusal("compare 1.run 2.run")


def test_fake_data_for_a_model_without_any_are_its_categories():
    files = written(CUTS + ORDINAL["dinterval"], {})
    assert pybugs(f"simulate {files} --output fake.txt").status == 0
    assert set(read_values("fake.txt")) == {"y"}


def test_a_constraint_that_is_hardly_ever_met_is_refused():
    files = written("a ~ dnorm(0, 1)\n y ~ dnorm(a, 1)\n k ~ dinterval(2 * a, 11)", {"k": 1})
    assert "fewer than 1 in 1000" in refusal(f"simulate {files}")


@pytest.mark.parametrize(
    "response",
    [
        "z[i] ~ dnorm(b * x[i], 1)\n y[i] ~ dinterval(z[i], 0)",
        "z[i] ~ dnorm(0, 1)\n y[i] ~ dinterval(b * x[i] + z[i], 0)",
        "y[i] ~ dbern(phi(b * x[i]))",
    ],
)
def test_predictions_of_a_probit_are_of_its_outcomes(response):
    body = f"for (i in 1:N) {{ {response} }}\n b ~ dnorm(1, 1.0E6)"
    files = written(body, {"N": 3, "x": [-1, 0, 2], "y": [0, 1, 1]})
    pybugs(f"run {files} {SHORT} --save m.run")
    Path("new.json").write_text('{"x": [1, -2]}')
    found = document("simulate m.run --new new.json")["nodes"]
    assert list(found) == ["y[1]", "y[2]"] and near(found["y[1]"], norm.cdf(1))


def test_a_prior_alone_is_drawn_within_its_constraint():
    files = written("a ~ dunif(0, 1)\n b ~ dunif(0, 1)\n k ~ dbern(step(b - a))", {"k": 1})
    assert near(document(f"simulate {files}")["nodes"]["a"], 1 / 3)
