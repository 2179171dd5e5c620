from pathlib import Path

import pytest
from shell import ROOT, Terminal, pybugs

from bugs_cli.scripting.interpreter import Interpreter
from bugs_cli.scripting.prompt import completions

PROMPT = "Bugs> "


@pytest.fixture(autouse=True)
def _example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pybugs("example astro10")


def enter(terminal, *lines):
    for line in lines:
        terminal.expect(PROMPT)
        terminal.type(line + "\r")


def test_the_papers_analysis_with_a_slip_completion_and_history():
    expected = pybugs(f"run {ROOT / 'models/astro10.bug'} --burnin 500 --monitor dy,alphaw").out
    with Terminal("session") as terminal:
        enter(terminal, 'comp\t"astro10.bug")', "update(500)", "monitor(yd)")
        terminal.expect("error: ")
        enter(terminal, "mon\tdy)", "monitor(alphaw)", "update(500)", "\x1b[A", "stats(alphaw)")
        assert terminal.expect(r"\n(alphaw .*)\r")[1].split() == expected.split("\n")[-2].split()
        enter(terminal, "q()")
        assert terminal.status() == 0
    assert Path("bugs.ind").read_text().split() == ["dy", "1", "1000", "alphaw", "1001", "2000"]

    with Terminal("session") as terminal:
        enter(terminal, "\x1b[A")
        assert terminal.status() == 0
    assert "q()" in terminal.text.rpartition(PROMPT)[2]


def test_ctrl_c_returns_to_the_prompt_with_the_chain_intact():
    with Terminal("session") as terminal:
        enter(terminal, 'compile("astro10.bug")', "update(200)", "monitor(dev\t, 100)")
        enter(terminal, "update(100000000)")
        terminal.expect(r"updating[^\r]* \d{2,}/100000000")
        terminal.type("\x03")
        reached = int(terminal.expect(r"interrupted at iteration (\d+)\r")[1])
        enter(terminal, "update(10)")
        assert int(terminal.expect(r"done, (\d+) in all")[1]) == reached + 10
        terminal.expect(PROMPT)
        terminal.type("\x04")
        assert terminal.status() == 0
    kept = len(range(201, reached + 11, 100))
    assert Path("bugs.ind").read_text().split() == ["deviance", "1", str(kept)]


@pytest.mark.parametrize(
    ("before", "word", "expected"),
    [
        ("", "c", ["checkpoint(", "clear(", "compile("]),
        ("", "samplesSe", ["samplesSet("]),
        ('compile("', "astro1", ["astro1.in", "astro10.bug"]),
        ("data in ", "astro.", ["astro.dat"]),
        ("monitor(", "d", []),
    ],
)
def test_what_is_completed_depends_on_the_place(before, word, expected):
    assert completions(Interpreter("auto", 1).session, before, word) == expected
