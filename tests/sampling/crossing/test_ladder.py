"""The ladder's tuning and threads, and what runs say and keep of their crossings."""

import json
from pathlib import Path

import numpy as np
import pytest
from sampling.chains import engine_for, sample, start
from shell import pybugs

from bugs_cli import BugsError, compile_model, load_run
from bugs_cli.files.archive import as_array, read_document, read_members, write_archive
from bugs_cli.sampling import tuning
from bugs_cli.sampling.crossing import ladder
from bugs_cli.sampling.crossing.moves import PASSAGES

pytestmark = pytest.mark.filterwarnings("ignore::bugs_cli.BugsWarning")
SQUARE = "x ~ dnorm(0.5, 0.25)  y ~ dnorm(x * x, 100)"
CLASSES = """x ~ dnorm(0.5, 0.25)
    for (i in 1:8) { z[i] ~ dbern(0.5)  y[i] ~ dnorm(x * x * z[i], 0.1 + 20 * z[i]) }"""
CLASS_DATA = {"y": np.r_[np.linspace(8.8, 9.2, 6), 0, 1]}


def test_the_tuned_ladder_has_the_barrier_of_a_normal_and_even_refusals():
    chain = start(engine_for("x ~ dnorm(0, 1)  y ~ dnorm(x, 1.0E8)", "tempered", y=0))
    chain.advance(1700)
    chain.end_adaptation()
    chain.advance(3000)
    table = chain.crossing.ladder.table[:-1]
    refused = table[:, ladder.REFUSALS] / table[:, ladder.OFFERS]
    # The barrier is 2 / pi times the log of the ratio of the sds; finite gaps show a little less.
    assert refused.sum() == pytest.approx(2 / np.pi * np.log(1e4), rel=0.1)
    assert np.ptp(refused) < 0.2
    # With independent draws on each rung, this is the rate of Syed and others (2022).
    rate = 1 / (2 + 2 * (refused / (1 - refused)).sum())
    assert chain.crossing.ladder.round_trips == pytest.approx(3000 * rate, rel=0.25)


def test_the_draws_do_not_depend_on_the_threads(monkeypatch):
    engine = engine_for(SQUARE, "tempered", y=9)
    alone = sample(engine, ["x"], 100)
    monkeypatch.setattr(tuning, "LADDER_THREADED_WORK", 0)
    monkeypatch.setattr(ladder, "cores", lambda: 3)
    np.testing.assert_array_equal(alone, sample(engine, ["x"], 100))


@pytest.mark.parametrize("sampler", ["auto", "tempered"])
def test_what_is_monitored_does_not_change_the_draws(sampler):
    model = compile_model(text=f"model {{ {CLASSES} }}", data=CLASS_DATA, sampler=sampler)
    few, many = (
        model.sample(*nodes, iterations=300, thin=3).draws("x")
        for nodes in (["x"], ["x", "z", "deviance"])
    )
    np.testing.assert_array_equal(few, many)
    assert few.min() < -2 < 2 < few.max()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.bug").write_text(f"model {{ {SQUARE} }}")
    Path("m.R").write_text("y <- 9")


@pytest.mark.parametrize("sampler", ["auto", "tempered"])
@pytest.mark.parametrize("saved_at", [100, 900], ids=["in the burn-in", "while sampling"])
def test_a_saved_run_goes_on_with_the_same_draws(folder, sampler, saved_at):
    def advance(run, end):
        run.update(max(min(end, 600) - run.iteration, 0))
        if end > 600:
            run.monitor("x")
            run.update(end - run.iteration)
        return run

    model = compile_model("m.bug", data="m.R", sampler=sampler)
    whole = advance(model.start(chains=3), 1200)
    advance(model.start(chains=3), saved_at).save("a.run")
    resumed = advance(load_run("a.run"), 1200)
    np.testing.assert_array_equal(resumed.draws("x"), whole.draws("x"))
    assert resumed.round_trips == whole.round_trips


@pytest.mark.parametrize(
    ("name", "value"), [("jump_shapes", 7), ("rung_table", 0), ("borders", None)]
)
def test_a_damaged_crossing_is_refused(folder, name, value):
    compile_model("m.bug", data="m.R", sampler="tempered").start().save("a.run")
    document, members = read_document("a.run"), read_members("a.run")
    member = f"state/{document['state'].index(name)}.npy"
    array = as_array(member, members[member])
    changed = np.array([[10**9]]) if value is None else np.full_like(array, value)
    with open("a.run", "wb") as file:
        write_archive(file, document, members | {member: changed})
    with pytest.raises(BugsError, match="moves between modes do not fit"):
        load_run("a.run")


def test_round_trips_are_reported_and_too_few_get_a_warning(folder):
    line = "run m.bug --data m.R --sampler tempered"
    short = pybugs(f"{line} --iter 30 --save a.run")
    assert (
        ", too few to find separate modes" in short.err and "too few" in pybugs("summary a.run").err
    )
    long = pybugs("resume a.run --iter 2000")
    trips = json.loads(pybugs("resume a.run --format json").out)["round_trips"]
    assert f", {trips} round trips" in long.out and trips > 50 and "too few" not in long.err


def test_a_run_of_no_given_length_goes_on_until_it_has_its_round_trips(monkeypatch):
    monkeypatch.setattr(tuning, "LADDER_LEAST_TRIPS", 200)
    text = "model { x ~ dnorm(0, 1)  y ~ dnorm(x, 1.0E8) }"
    run = compile_model(text=text, data={"y": 0}, sampler="tempered").sample("x")
    assert run.round_trips >= 200 and not run.warnings


def test_known_modes_that_tempering_does_not_join_get_a_warning(monkeypatch):
    monkeypatch.setattr(tuning, "JUMP_MOST", 0)
    text = f"model {{ {SQUARE.replace('0.5', '1.75')} }}"
    run = compile_model(text=text, data={"y": 9}).sample("x", iterations=4000)
    assert not run.warnings
    run.chains[0].crossing.tallies[PASSAGES] = 1
    run.update(1)
    assert "differ in x, and the draws pass between them too seldom" in run.warnings[0].message


def test_a_model_with_a_cut_is_refused():
    text = "model { a ~ dnorm(0, 1)  b <- cut(a)  c ~ dnorm(b, 1)  y ~ dnorm(c, 1) }"
    with pytest.raises(BugsError, match=r"no joint density to temper, because b uses cut\(a\)"):
        compile_model(text=text, data={"y": 1}, sampler="tempered")


def test_nodes_that_only_jumps_move_are_not_called_stuck(monkeypatch):
    monkeypatch.setattr(tuning, "HIDDEN_MOST_NODES", 0)
    text = "model { a ~ dbern(0.5)  b ~ dbern(0.4)  y ~ dnorm(a + b, 100) }"
    run = compile_model(text=text, data={"y": 1}).sample("a", iterations=1000)
    while (draws := run.draws("a")[0])[0] != draws[-1]:
        run.update(1)
    assert 0.5 < draws.mean() < 0.7 and not run.warnings
