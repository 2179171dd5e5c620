"""A run's warnings reach every front door, and no other run."""

import json
import warnings
from pathlib import Path

import pytest
from shell import SMALL, enter_small_model, pybugs, script

from bugs_cli import BugsWarning, compile_model, load_run

# The root is undefined in some draws, which only sampling can show.
ROOT = "model {\n t ~ dnorm(1, 1)\n y ~ dnorm(t, 1)\n root <- sqrt(t)\n}\n"
UNDEFINED = "root is undefined in some draws"
CALL = "root.bug --data root.dat --monitor t,root --iter 600"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    enter_small_model(tmp_path, monkeypatch)
    Path("root.bug").write_text(ROOT)
    Path("root.dat").write_text("list(y = 1)\n")


def messages(document):
    return [warning["message"] for warning in document["warnings"]]


def test_a_warning_from_sampling_is_shown_once_and_saved_with_its_place():
    for line in (f"run {CALL} --chains 2 --save a.run", "summary a.run", "resume a.run --more 50"):
        reply = pybugs(f"{line} --format json")
        (warning,) = json.loads(reply.out)["warnings"]
        assert (warning["message"], warning["place"][:10]) == (UNDEFINED, "root.bug:4")
        assert reply.status == 0 and reply.err.count(UNDEFINED) == 1
    assert [notice.message for notice in load_run("a.run").warnings] == [UNDEFINED]
    assert UNDEFINED in messages(json.loads(pybugs("simulate a.run --format json").out))
    for line in ("export a.run --csv a.csv", "plot trace a.run t"):
        assert UNDEFINED in pybugs(line).err


def test_each_cell_of_a_sweep_has_its_own_warnings_even_when_it_is_reused():
    for _ in range(2):
        reply = pybugs(f"sweep {CALL} --grid y=1,30 --out cells --format json --strict")
        assert [messages(cell) for cell in json.loads(reply.out)["cells"]] == [[UNDEFINED], []]
        assert reply.status == 1


@pytest.mark.parametrize("command", ["run", "evidence", "approx", "compare"])
def test_strict_prints_the_results_and_fails_only_after_a_warning(command):
    Path("spare.txt").write_text("list(mu = 1, spare = 2)\n")
    calm = pybugs(f"{command} {SMALL} --strict --format json")
    assert (calm.status, json.loads(calm.out)["warnings"]) == (0, [])
    warned = pybugs(f"{command} {SMALL} --inits spare.txt --strict --format json")
    assert warned.status == 1 and "spare" in messages(json.loads(warned.out))[0]


def test_python_is_warned_once_and_one_run_does_not_taint_the_next():
    model = compile_model(text=ROOT, data={"y": 1})
    with pytest.warns(BugsWarning, match=UNDEFINED) as caught:
        first = model.sample("root")
        first.summary()
    assert [(w.filename, w.message.notice) for w in caught] == [(__file__, first.warnings[0])]
    with warnings.catch_warnings(action="error"):
        assert model.sample("t").warnings == model.notices == []


@pytest.mark.parametrize("read", ["summary", "draws", "write_coda"])
def test_reading_too_few_draws_in_python_warns(read):
    run = compile_model(text=ROOT, data={"y": 1}).start()
    run.monitor("t")
    run.update(12)
    with pytest.warns(BugsWarning, match="R-hat|effective"):
        getattr(run, read)("t")


JAGS = 'model in "root.bug"\ndata in "root.dat"\ncompile\nupdate 200\nmonitor root\nmonitor t\n'
WINBUGS = "check('root.bug')\ndata('root.dat')\ncompile(1)\nupdate(200)\nset(root)\nset(t)\n"


@pytest.mark.parametrize("text", [JAGS + "update 40\ncoda *", WINBUGS + "update(40)\ncoda(*, a)"])
def test_scripts_that_only_write_draws_are_warned(text):
    reply = script(text)
    assert reply.status == 0 and reply.err.count(UNDEFINED) == 1
    assert "R-hat" in reply.err or "effective" in reply.err
    assert pybugs("session job.cmd --strict").status == 1
