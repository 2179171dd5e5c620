import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from shell import COMMAND, ROOT, SMALL, enter_small_model, pybugs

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


@pytest.mark.parametrize("name", [name for part in main.SECTIONS.values() for name in part])
def test_every_command_and_option_is_in_the_help_and_the_docs(name):
    docs = (ROOT / "docs/commands.md").read_text()
    assert f"  {name} " in pybugs("--help").out and f"pybugs {name}" in docs
    text = pybugs(f"{name} --help").out
    command = main.pybugs.get_command(None, name)
    flags = [flag for option in command.params for flag in option.opts if flag.startswith("--")]
    assert [flag for flag in flags if flag not in text or f"`{flag}" not in docs] == []


def test_the_help_fits_a_screen_with_the_prompt_below_it():
    lines = pybugs("--help").out.splitlines()
    assert len(lines) < 24 and max(map(len, lines)) < 80


def test_help_loads_no_numerical_library():
    code = (
        "import sys; from bugs_cli.commands.main import exit_status\n"
        "exit_status(['run', '--help']); sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("pybugs res", ["resume"]),
        ("pybugs run small.bug --unt", ["--until-ess"]),
        ("pybugs run small.bug --sampler g", ["gibbs"]),
        ("pybugs plot ca", ["caterpillar"]),
    ],
)
def test_bash_completes_commands_options_and_choices(words, expected):
    program = Path("bin/pybugs").absolute()
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    program.chmod(0o755)
    (line,) = re.findall(r"^(.*)# bash$", (ROOT / "docs/commands.md").read_text(), re.MULTILINE)
    typed = f"""PATH={shlex.quote(str(program.parent))}:$PATH; {line}
        COMP_WORDS=({words}); COMP_CWORD={words.count(" ")}
        [[ $(complete -p pybugs) =~ -F.([^[:space:]]+) ]] && ${{BASH_REMATCH[1]}} pybugs
        echo "${{COMPREPLY[@]}}"
    """
    assert subprocess.check_output(["bash", "-c", typed], text=True).split() == expected
