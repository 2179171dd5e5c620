import errno
import io
import json
import os
import shutil
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
from shell import COMMAND, ROOT, SMALL, Terminal, background, enter_small_model, pybugs, wait_until

from bugs_cli import BugsError, compile_model, load_run
from bugs_cli.api.stored import checkpoints
from bugs_cli.api.stored.saved import SavedRun
from bugs_cli.files.archive import as_array, read_document, read_members, write_archive

ASTRO = f"run {ROOT / 'models/astro10.bug'} --monitor dy,w[1:2],deviance --chains 2"
SHORT = f"run {SMALL} --monitor mu,B[2,] --chains 2 --burnin 20 --iter 30 --save a.run"
FIXTURES = sorted((ROOT / "tests/fixtures").glob("version-*.run"))


@pytest.fixture(autouse=True)
def _small_model(tmp_path, monkeypatch):
    enter_small_model(tmp_path, monkeypatch)


def draws(path):
    return [trace.values.tolist() for trace in SavedRun(path).traces]


def rewrite(change, path="a.run"):
    """Alter the contents and keep the checksums right, as no accident would."""
    document, members = read_document(path), read_members(path)
    arrays = {name[:-4]: as_array(name, members[name]) for name in members}
    change(document, arrays)
    with open(path, "wb") as file:
        write_archive(file, document, {f"{name}.npy": arrays[name] for name in arrays})


def test_an_extended_run_has_the_draws_of_an_unbroken_one_and_needs_no_other_file():
    line = f"run {SMALL} --monitor mu,B,twice --set centre=3 --chains 2 --thin 3"
    unbroken = pybugs(f"{line} --iter 900 --save whole.run")
    pybugs(f"{line} --iter 100 --save a.run")
    Path("small.bug").unlink()
    Path("small.dat").unlink()
    pybugs("resume a.run --more 301")
    assert pybugs("resume a.run --iter 900") == unbroken
    assert draws("a.run") == draws("whole.run")
    idle = pybugs("resume a.run")
    assert idle.out == unbroken.out and "already finished" in idle.err
    assert "--more 5 adds" in pybugs("resume a.run --iter 5").err


@pytest.mark.parametrize("past", [0, 300], ids=["in the burn-in", "while sampling"])
def test_a_killed_run_is_finished_with_the_same_draws(past):
    line = f"{ASTRO} --burnin 300 --iter 400"
    unbroken = pybugs(f"{line} --save whole.run")
    # The run saves after every short batch, and waits to be killed once it is past an iteration.
    stalling = f"""import time
from bugs_cli.api import batches
from bugs_cli.api.stored import checkpoints
checkpoints.SECONDS_BETWEEN = checkpoints.SAMPLING_TO_SAVING = 0
batches.GROWTH, keep = 2, checkpoints.Checkpoints.keep
batches.Pacer.size = property(lambda _: 37, lambda *_: None)
def stall(self, run, schedule):
    keep(self, run, schedule)
    if run.iteration > {past} + 50:
        print(flush=True), time.sleep(600)
checkpoints.Checkpoints.keep = stall
"""
    arguments = [*COMMAND[:2], stalling + COMMAND[2], *line.split(), "--save", "a.run"]
    with background(arguments, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
    assert SavedRun("a.run").file.iteration == past + 74
    assert ("unfinished" if past else "no draws yet") in pybugs("summary a.run").err
    assert pybugs("resume a.run") == unbroken._replace(
        out=unbroken.out[unbroken.out.index("astro10.bug") :]
    )
    assert draws("a.run") == draws("whole.run")


def test_ctrl_c_saves_beside_an_earlier_run_and_not_over_it():
    pybugs(SHORT)
    earlier = Path("a.run").read_bytes()
    with Terminal(f"run {SMALL} --burnin 1000000000 --save a.run") as terminal:
        wait_until(Path("a.run.unfinished").exists)
        terminal.type("\x03")
        terminal.expect("pybugs resume a.run.unfinished")
        assert terminal.status() == 130
    assert Path("a.run").read_bytes() == earlier and not SavedRun("a.run.unfinished").finished
    assert "a.run.unfinished" in pybugs("resume a.run").err


def test_a_finished_run_replaces_a_saved_run_and_nothing_else():
    pybugs(SHORT)
    assert pybugs(f"{SHORT} --seed 2").status == 0
    assert SavedRun("a.run").schedule.seed == 2 and not Path("a.run.unfinished").exists()
    reply = pybugs(f"run {SMALL} --save small.dat")
    assert reply.status == 1 and Path("small.dat").read_text().startswith("list(")
    assert "no such folder" in pybugs(f"run {SMALL} --save absent/a.run").err


def test_a_full_disk_spares_the_last_good_state_and_the_table(monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    pybugs(SHORT)
    earlier, files = Path("a.run").read_bytes(), os.listdir()
    monkeypatch.setattr(os, "fsync", full)
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN", 0)
    reply = pybugs("resume a.run --more 2000")
    assert reply.status == 1 and "2030 iterations" in reply.out
    assert (
        reply.err.count("cannot keep a.run current") == 1 and "error: a.run: No space" in reply.err
    )
    assert (Path("a.run").read_bytes(), os.listdir()) == (earlier, files)


def test_a_damaged_file_is_refused_or_reads_as_it_was_written():
    pybugs(SHORT)
    whole, expected, rng = Path("a.run").read_bytes(), draws("a.run"), np.random.default_rng(5)
    refused = 0
    for trial in range(200):
        place, content = rng.integers(len(whole)), bytearray(whole)
        content[place] ^= 1 << rng.integers(8)
        Path("b.run").write_bytes(whole[:place] if trial % 4 == 0 else content)
        try:
            assert draws("b.run") == expected  # a date, say, is not covered by a checksum
        except BugsError as error:
            refused += 1
            assert "b.run" in str(error)
    assert refused > 150


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda d, a: d.update(version=3), "newer pybugs"),
        (lambda d, a: d.update(chains=3), "wrong type or shape"),
        (lambda d, a: d.update(iteration=10**15), "wrong type or shape"),
        (lambda d, a: d.update(dialect="stan"), "unknown"),
        (lambda d, a: d.pop("seconds"), "'seconds'"),
        (lambda d, a: d["schedule"].update(thin=0), "thinning"),
        (lambda d, a: d["monitors"][0].update(variable="nu"), "do not fit"),
        (lambda d, a: d["monitors"][1].update(shape=[2, 300]), "do not fit"),
        (lambda d, a: a.update({"indices/1": a["indices/1"] + 5}), "out of range"),
        (lambda d, a: a.update({"draws/0": a["draws/0"].astype(">f8")}), "not an array"),
        (lambda d, a: a.pop("data/0"), "lacks data/0"),
        (lambda d, a: a.update({"state/0": a["state/0"][:, :-1]}), "does not fit"),
        (lambda d, a: a.update({"state/0": a["state/0"] + 1}), "does not fit"),
        (lambda d, a: a.update({"state/0": a["state/0"] * np.nan}), "does not fit"),
        (lambda d, a: a.update({"state/2": a["state/2"].astype(float)}), "does not fit"),
    ],
)
def test_an_altered_or_newer_file_gets_a_clear_error_and_is_untouched(change, complaint):
    pybugs(SHORT)
    rewrite(change)
    before = Path("a.run").read_bytes()
    reply = pybugs("resume a.run --more 10")
    assert (reply.status, reply.out) == (1, "") and "a.run" in reply.err and complaint in reply.err
    assert Path("a.run").read_bytes() == before


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_pickles_and_compressed_members_are_never_unpacked(method):
    class Planted:
        def __reduce__(self):
            return os.mkdir, ("unpickled",)

    pybugs(SHORT)
    np.save(pickled := io.BytesIO(), np.array([Planted()]), allow_pickle=True)
    rewrite(lambda _, arrays: arrays.pop("data/0"))
    with zipfile.ZipFile("a.run", "a", method) as archive:
        archive.writestr("data/0.npy", pickled.getvalue())
    assert "damaged" in pybugs("summary a.run").err and not Path("unpickled").exists()


def test_another_release_goes_on_from_the_values_with_new_random_numbers():
    pybugs(f"run {SMALL} --monitor mu --burnin 0 --iter 500 --save a.run")
    before = load_run("a.run").draws("mu")
    rewrite(lambda document, _: document.update(fingerprint="other", state=[]))
    assert load_run("a.run").values()[0]["mu"] == before[0, -1]
    assert "another release" in pybugs("resume a.run --more 500").err
    after = load_run("a.run").draws("mu")
    assert after[:, :500].tolist() == before.tolist() and len(np.unique(after)) == 1000


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.stem)
def test_a_run_from_each_earlier_format_opens_and_goes_on(fixture):
    """These files are never made again. Each holds the small model with centre = 5."""
    shutil.copy(fixture, "old.run")
    recorded = json.loads(fixture.with_suffix(".json").read_text())
    nodes = json.loads(pybugs("summary old.run --format json").out)["nodes"]
    assert {name: row["mean"] for name, row in nodes.items()} == pytest.approx(recorded)
    mu = json.loads(pybugs("resume old.run --more 4000 --format json").out)["nodes"]["mu"]
    assert abs(mu["mean"] - 3) < 4 * mu["mcse"] < 0.1


def test_python_saves_and_loads_a_run_with_its_monitors():
    run = compile_model("small.bug", data="small.dat").start(chains=2)
    run.monitor("twice", thin=4)
    run.update(7)
    run.monitor("B[1,]")
    run.save(Path("a.run"))
    again = load_run("a.run")
    for each in (run, again):
        each.update(9)
    for node in ("twice", "B[1,]"):
        np.testing.assert_array_equal(again.draws(node), run.draws(node))
    assert again.iteration == 16 and np.load("a.run")["draws/0"].shape == (2, 2, 1)


def test_until_ess_goes_on_as_far_as_it_must_also_when_resumed():
    line = f"run {SMALL} --monitor mu,B,y[1] --chains 2 --iter 3 --format json"
    reply = pybugs(f"{line} --until-ess 3000")
    result = json.loads(reply.out)
    moving = [row for row in result["nodes"].values() if row["sd"]]
    assert min(min(row["ess_bulk"], row["ess_tail"]) for row in moving) >= 3000
    assert max(row["rhat"] for row in moving) <= 1.01
    assert result["iter"] < 6000 and reply.err == ""
    pybugs(f"{line} --save a.run")
    resumed = json.loads(pybugs("resume a.run --until-ess 3000 --format json").out)
    assert resumed["nodes"] == result["nodes"]


def test_until_ess_stops_at_its_cap_and_says_why():
    reply = pybugs(f"run {SMALL} --monitor mu --until-ess 100000 --max-iter 2500")
    assert reply.status == 0 and "2500 iterations" in reply.out
    assert "stopped at the cap" in reply.err and "mu has an ESS of" in reply.err
    assert pybugs(f"run {SMALL} --max-iter 2500").status == 2
