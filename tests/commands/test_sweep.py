import json
import re
from pathlib import Path

import pytest
from shell import SMALL, Terminal, enter_small_model, pybugs, spawn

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
    "options", ["", "--grid centre", "--grid centre=1,,2", "--grid centre=1 --set centre=2"]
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
