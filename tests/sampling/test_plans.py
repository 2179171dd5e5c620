"""Which sampler each node gets. After a deliberate change, run `make plans` and review the diff."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from sampling.chains import engine_for
from sampling.joint_models import CASES
from shell import ROOT, pybugs

SNAPSHOT = Path(__file__).with_name("plans.txt")
PROBLEMS = runpy.run_path(str(ROOT / "benchmarks" / "problems.py"))["PROBLEMS"]

# Each calls up samplers that could disturb the plan of a model that it has nothing to do with.
BYSTANDERS = {
    "a total": ("u1 ~ dpois(2)  u2 ~ dpois(3)  v ~ dsum(u1, u2)", {"v": 4}),
    "an indicator": ("u1 ~ dbern(0.5)  v ~ dnorm(u1, 1)", {"v": 1}),
    "an autoregression": (
        """u1 ~ dnorm(0, 1)  u2[1] ~ dnorm(0, 1)  v ~ dnorm(u2[4], 1)
           for (k in 2:4) { u2[k] ~ dnorm(u1 * u2[k - 1], 1) }""",
        {"v": 1},
    ),
    "a cut": ("u1 ~ dnorm(0, 1)  u2 ~ dnorm(0, 1)  v ~ dt(cut(u1) + u2, 1, 4)", {"v": 1}),
}


def benchmark(name, extra="", extra_data=()):
    problem = PROBLEMS[name](np.random.default_rng(1))
    return engine_for(f"{problem.model}\n{extra}", **problem.data, **dict(extra_data))


def joint_case(name, sampler="auto", extra="", extra_data=()):
    body, data = CASES[name][:2]
    simulated = [n for n in engine_for(body, **data).graph.unobserved() if n[0] == "y"]
    return engine_for(f"{body}\n{extra}", sampler, simulated, **data, **dict(extra_data))


def plan_of(engine, without=()):
    rows = [row for row in engine.assignments() if row.variable not in without]
    return ", ".join(f"{row.variable} {row.sampler}" for row in rows)


def all_plans():
    lines = [f"benchmark {name}: {plan_of(benchmark(name))}" for name in PROBLEMS]
    for name, case in CASES.items():
        lines += [f"{name}, {s}: {plan_of(joint_case(name, s))}" for s in case.plans]
    return lines


def test_the_plans_are_those_of_the_snapshot():
    assert all_plans() == SNAPSHOT.read_text().splitlines()


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_samplers_of_a_benchmark_meet_in_a_joint_case(name):
    plans = dict(line.split(": ") for line in SNAPSHOT.read_text().splitlines())
    samplers = {key: set(re.findall(r"\w+ ([^,]+)", plan)) for key, plan in plans.items()}
    # A joint case redraws its data, so it has no censored ones to integrate out.
    wanted = samplers[f"benchmark {name}"] - {"integrated out"}
    assert any(wanted <= found for key, found in samplers.items() if key.endswith(", auto"))


@pytest.mark.parametrize("bystander", BYSTANDERS)
@pytest.mark.parametrize("name", PROBLEMS)
def test_an_unconnected_submodel_changes_no_sampler_of_a_benchmark(name, bystander):
    plan = plan_of(benchmark(name, *BYSTANDERS[bystander]), without=("u1", "u2"))
    assert f"benchmark {name}: {plan}" in SNAPSHOT.read_text().splitlines()


@pytest.mark.parametrize("name", CASES)
def test_unconnected_submodels_change_no_sampler_of_a_joint_case(name):
    text, data = "", {}
    for k, (body, given) in enumerate(BYSTANDERS.values()):
        text += body.replace("u1", f"one{k}").replace("u2", f"two{k}").replace("v ", f"seen{k} ")
        text, data[f"seen{k}"] = text + "\n", given["v"]
    own = [f"{word}{k}" for word in ("one", "two") for k in range(len(BYSTANDERS))]
    plan = plan_of(joint_case(name, "auto", text, data), without=own)
    assert f"{name}, auto: {plan}" in SNAPSHOT.read_text().splitlines()


def test_a_sum_that_several_statements_add_to_joins_them():
    body = """a[1] ~ dnorm(0, 1)  a[2] ~ dt(0, 1, 3)  for (k in 3:40) { a[k] ~ dlogis(0, 1) }
              y ~ dnorm(sum(a[]), 1)  b ~ dt(0, 1, 3)  w ~ dnorm(b, 1)"""
    sweeps = engine_for(body, y=1, w=1).plan.part_sweeps
    assert sorted(len(np.unique(sweep.cells)) for sweep in sweeps) == [1, 40]


def test_check_gives_the_reasons_when_asked():
    assert "jointly normal" not in pybugs("check astro10.bug").out
    assert "it is jointly normal given the other nodes" in pybugs("check astro10.bug --why").out


if __name__ == "__main__":
    SNAPSHOT.write_text("\n".join(all_plans()) + "\n")
