import json
import subprocess
import sys
from pathlib import Path

import pytest
from shell import ROOT, SMALL, enter_small_model, pybugs

from bugs_cli.commands import main


@pytest.fixture(autouse=True)
def _small_model(tmp_path, monkeypatch):
    enter_small_model(tmp_path, monkeypatch)


def test_check_shows_counts_samplers_and_unused_data():
    Path("more.dat").write_text("list(spare = 1)")
    reply = pybugs(f"check {SMALL} --data more.dat")
    assert reply.status == 0 and "4 observed, 7 unobserved" in reply.out
    assert reply.out.endswith("unused data: spare\n")
    found = json.loads(pybugs(f"check {SMALL} --format json").out)
    assert {row["variable"]: row["nodes"] for row in found["samplers"]} == {"mu": 1, "B": 6}


def test_an_example_is_listed_copied_and_runs():
    assert "astro10" in pybugs("example").out
    assert pybugs("example astro10").out.split() == ["astro10.bug", "astro.dat", "astro1.in"]
    assert pybugs("example astro10").status == 0
    assert pybugs("run astro10.bug --burnin 100 --iter 100").status == 0


def test_an_example_never_replaces_a_changed_file():
    Path("astro1.in").write_text("mine")
    assert pybugs("example astro10").status == 1
    assert Path("astro1.in").read_text() == "mine" and not Path("astro10.bug").exists()
    assert pybugs("example astro10 elsewhere").status == 0
    assert pybugs("example astro11").status == 2


def test_the_bundled_data_come_from_their_recipe():
    made = subprocess.check_output([sys.executable, ROOT / "data/make_astro.py"], text=True)
    assert made == (ROOT / "data/astro.dat").read_text()


@pytest.mark.parametrize("name", [name for part in main.SECTIONS.values() for name in part])
def test_every_command_and_option_is_in_the_help_and_the_docs(name):
    docs = (ROOT / "docs/commands.md").read_text()
    assert f"  {name} " in pybugs("--help").out and f"pybugs {name}" in docs
    text = pybugs(f"{name} --help").out
    command = main.pybugs.get_command(None, name)
    flags = [flag for option in command.params for flag in option.opts if flag.startswith("--")]
    assert [flag for flag in flags if flag not in text or f"`{flag}" not in docs] == []


def test_help_loads_no_numerical_library():
    code = (
        "import sys; from bugs_cli.commands.main import exit_status\n"
        "exit_status(['run', '--help']); sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
