import subprocess
from pathlib import Path

import pytest
from shell import COMMAND, PATIENCE, SMALL, enter_small_model, pybugs

from bugs_cli.api.stored.saved import SavedRun


@pytest.fixture(autouse=True)
def _small_model(tmp_path, monkeypatch):
    enter_small_model(tmp_path, monkeypatch)


def in_shell(redirections, line):
    command = ["sh", "-c", f'"$@" {redirections}', "sh", *COMMAND, *line.split()]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)


@pytest.mark.parametrize("closed", [">&-", "<&- >&- 2>&-"])
def test_a_closed_stream_is_no_fault(closed):
    done = in_shell(closed, f"run {SMALL} --monitor mu --save a.run")
    assert (done.returncode, done.stderr) == (0, "") and SavedRun("a.run").finished


def test_a_session_with_no_input_ends_quietly():
    done = in_shell("<&-", "session")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("line", ["summary c --format csv", "export c --csv -"])
def test_control_characters_in_a_name_stay_text_in_csv(line):
    Path("cindex.txt").write_text("a\x1b[2J\x07\x9bb 1 3\n", encoding="utf-8")
    Path("cchain1.txt").write_text("1 0.5\n2 0.7\n3 0.1\n")
    out = pybugs(line).out
    assert r"a\x1b[2J\x07\x9bb" in out and out.replace("\n", "").isprintable()
