import json
import re
from pathlib import Path

import pytest
from shell import SMALL, Terminal, enter_small_model, pybugs, spawn

from bugs_cli.api.jobs import Job
from bugs_cli.api.schedule import Schedule
from bugs_cli.api.stored.saved import SavedRun
from bugs_cli.api.sweep import result_cache
from bugs_cli.api.sweep.result_cache import inputs_key

SWEEP = f"sweep {SMALL} --monitor mu"


@pytest.fixture(autouse=True)
def _small_model(tmp_path, monkeypatch):
    enter_small_model(tmp_path, monkeypatch)


def test_one_node_under_two_names_is_laid_out_as_in_the_paper():
    reply = spawn(f"{SWEEP} --grid centre=0,50 --grid precision=1,6")
    above, headings, *rows = (line.split() for line in reply.out.splitlines()[2:])
    assert above == ["mu", "precision=1", "precision=6"]
    assert headings == ["centre", *["mean", "sd", "2.5%:97.5%"] * 2]
    means = [[row[0], round(float(row[1])), round(float(row[4]))] for row in rows]
    assert means == [["0", 2, 1], ["50", 12, 31]]
    assert re.fullmatch(r"[\d.]+:[\d.]+", rows[0][3])


def test_a_cell_has_the_figures_of_the_same_run():
    heading, _, second = spawn(f"{SWEEP} --grid centre=0,5 --format csv --coda x").out.splitlines()
    single = pybugs(
        f"run {SMALL} --monitor mu --set centre=5 --format csv --coda y"
    ).out.splitlines()
    assert [heading, second] == [f"centre,{single[0]}", f"5,{single[1]}"]
    assert Path("xcentre=5_chain1.txt").read_text() == Path("ychain1.txt").read_text()


def test_other_shapes_have_a_row_for_each_cell_and_node():
    rows = spawn(f"{SWEEP},twice --grid centre=0,max(1,2)").out.splitlines()[3:]
    labels = [row.split()[:2] for row in rows]
    assert labels == [[value, node] for value in ("0", "max(1,2)") for node in ("mu", "twice")]


def test_a_failing_cell_is_reported_and_the_others_are_kept():
    reply = spawn(f"{SWEEP} --grid precision=1,-1,2 --format json")
    cells = json.loads(reply.out)["cells"]
    assert reply.status == 1 and "error: with precision=-1: " in reply.err
    assert [cell["set"]["precision"] for cell in cells] == ["1", "-1", "2"]
    assert ["error" in cell for cell in cells] == [False, True, False]


def test_an_error_common_to_all_cells_is_told_once():
    reply = spawn(f"{SWEEP},nu --grid centre=1,2,3")
    assert (reply.status, reply.out, reply.err.count("error:")) == (1, "", 1)


@pytest.mark.parametrize(
    "options",
    ["", "--grid centre", "--grid centre=1,,2", "--grid centre=1 --set centre=2"]
    + [f"--grid centre={text}" for text in ("3:1", "0:1:5", "0.5:2", "1:3,2", "1:999999999999")]
    + ["--grid data=absent*.dat"],
)
def test_a_wrong_grid_is_a_wrong_call(options):
    reply = pybugs(f"{SWEEP} {options}")
    assert reply.status == 2 and "--grid" in reply.err


def test_ctrl_c_stops_the_workers():
    with Terminal(f"{SWEEP} --grid centre=1,2,3 --burnin 1000000000 --chains 8") as terminal:
        terminal.expect(r"(?s)cells.*cells.*cells")
        terminal.type("\x03")
        terminal.expect("interrupted with 0 of 3")
        assert terminal.status() == 130
    assert "Traceback" not in terminal.text


def test_grids_take_ranges_and_data_files():
    Path("sets").mkdir()
    for n in (2, 10):
        Path(f"sets/y{n}.dat").write_text(f"list(y = c({n}, {n}, {n}, {n}))")
    Path("prior.dat").write_text("list(centre = 0, precision = 1)")
    line = "sweep small.bug --data prior.dat --monitor mu --format json"
    cells = json.loads(spawn(f"{line} --grid data=sets/*.dat --grid centre=-1:0,5").out)["cells"]
    expected = [(n, centre) for n in (2, 10) for centre in (-1, 0, 5)]
    for cell, (n, centre) in zip(cells, expected, strict=True):
        assert cell["set"] == {"data": f"sets/y{n}.dat", "centre": str(centre)}
        mu = cell["nodes"]["mu"]
        assert abs(mu["mean"] - (4 * n + centre) / 5) < 4 * mu["mcse"]


def stamps():
    return {path.name: path.stat().st_ino for path in Path("cells").iterdir()}


def test_a_rerun_does_only_what_is_missing_changed_or_damaged():
    line = f"{SWEEP} --out cells --format csv --grid centre="
    first, before = spawn(line + "1:4"), stamps()
    assert sorted(before) == [f"centre={n}.run" for n in (1, 2, 3, 4)]
    assert pybugs("summary cells/centre=2.run --format csv").out.split()[1] in first.out

    Path("small.dat").write_text("# the same values\n" + Path("small.dat").read_text())
    Path("cells/centre=3.run").unlink()
    Path("cells/centre=4.run").write_bytes(Path("cells/centre=4.run").read_bytes()[:-9])
    again = spawn(line + "1:5")
    assert again.status == 0 and again.out.startswith(first.out)
    assert "2 of 5 cells came from cells" in again.err and "is damaged" in again.err
    assert all(stamps()[f"centre={n}.run"] == before[f"centre={n}.run"] for n in (1, 2))

    Path("small.dat").write_text("list(y = c(1, 2, 3, 9), centre = 0, precision = 1)")
    changed = spawn(line + "1:2")
    assert "came from" not in changed.err and changed.out.split()[1] not in first.out


def test_whatever_decides_the_draws_is_in_a_cells_key():
    job = Job("small.bug", ("small.dat",), (), {}, "auto", None, None, None)
    Path("other.bug").write_text(Path("small.bug").read_text().replace("10000", "1000"))
    others = [
        job._replace(model="other.bug"),
        job._replace(inits=("start.txt",)),
        job._replace(overrides={"centre": "1"}),
        job._replace(sampler="gibbs"),
        job._replace(dialect="jags"),
        job._replace(schedule=Schedule(seed=1)),
        job._replace(schedule=Schedule(monitor=("mu",))),
    ]
    assert len({inputs_key(one) for one in [job, *others]}) == 1 + len(others)
    assert inputs_key(job._replace(model="./small.bug")) == inputs_key(job)


def test_a_file_that_is_no_cell_is_left_alone():
    Path("cells").mkdir()
    Path("cells/centre=1.run").write_text("notes")
    reply = spawn(f"{SWEEP} --out cells --grid centre=1,2")
    assert reply.status == 1 and "not a saved run" in reply.err
    assert Path("cells/centre=1.run").read_text() == "notes" and len(stamps()) == 2


def stored_lengths():
    files = Path("cells").rglob("*.run")
    return sorted(len(SavedRun(path).traces[0].iterations) for path in files)


def test_a_cell_that_makes_way_is_kept_and_found_again():
    line = f"{SWEEP} --out cells --format csv --grid centre=1 --iter"
    first, content = spawn(f"{line} 900"), Path("cells/centre=1.run").read_bytes()
    assert "is now in cells/earlier" in spawn(f"{line} 500").err
    Path("other.bug").write_text(Path("small.bug").read_text().replace("10000", "1000"))
    assert spawn(f"{line} 600".replace("small.bug", "other.bug")).status == 0
    assert stored_lengths() == [500, 600, 900]
    again = spawn(f"{line} 900")
    assert again.out == first.out and "1 of 1 cells came from cells" in again.err
    assert Path("cells/centre=1.run").read_bytes() == content
    assert stored_lengths() == [500, 600, 900]


def test_a_cell_is_as_private_as_the_one_whose_place_it_takes():
    line, cell = f"{SWEEP} --out cells --grid centre=1 --iter", Path("cells/centre=1.run")
    assert spawn(f"{line} 500").status == 0
    cell.chmod(0o600)
    assert spawn(f"{line} 600").status == 0
    assert cell.stat().st_mode & 0o777 == 0o600


def test_runs_that_no_sweep_made_are_all_kept():
    Path("cells").mkdir()
    for length in (300, 400):
        Path("cells/centre=1.run").unlink(missing_ok=True)
        pybugs(f"run {SMALL} --iter {length} --save cells/centre=1.run")
        assert spawn(f"{SWEEP} --out cells --grid centre=1 --iter 500").status == 0
    assert stored_lengths() == [300, 400, 500]


def test_another_engine_has_other_keys(monkeypatch):
    job = Job("small.bug", ("small.dat",), (), {}, "auto", None, None, None)
    key = inputs_key(job)
    monkeypatch.setattr(result_cache, "engine_digest", lambda: "another")
    assert inputs_key(job) != key
