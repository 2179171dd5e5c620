import re
import shlex
import subprocess

from shell import COMMAND, ROOT


def test_the_tutorials_commands_run_and_show_what_it_says(tmp_path):
    text = (ROOT / "docs/tutorial.md").read_text()
    blocks = re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
    lines = f'set -e\npybugs() {{ {shlex.join(COMMAND)} "$@"; }}\n' + "".join(blocks)
    done = subprocess.run(["bash", "-c", lines], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    rows = re.findall(r"^dy +(\d\.\d+) +(\d\.\d+) +(\S+) +(\S+)", done.stdout, re.MULTILINE)
    first, _, at_the_prompt = rows
    mean, sd, low, high = map(float, first)
    assert abs(mean - 2.8) < 0.1 and abs(sd - 0.3) < 0.1 and low < 3 < high
    assert at_the_prompt == first
    widths = [float(b) - float(a) for a, b in re.findall(r"(\d\.\d+):(\d\.\d+)", done.stdout)]
    assert len(widths) == 4 and widths[0] > max(widths[2:])
    odds, tray = re.findall(r"^(?:odds.ratio|sprouted\[6\]) +(\d+\.\d+)", done.stdout, re.MULTILINE)
    assert abs(float(odds) - 2.4) < 0.1 and abs(float(tray) - 13) < 1
    assert len((tmp_path / "first-fit/priors.csv").read_text().splitlines()) == 4
    assert (tmp_path / "first-fit/astro-fit.png").read_bytes().startswith(b"\x89PNG")
