"""Running JAGS and pybugs on a problem, each through its command line and its CODA files."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from problems import Arrays, Problem

from bugs_cli.analysis.summary import Summary, summarise
from bugs_cli.files.draws.coda import read_coda

PYBUGS = str(Path(sys.executable).with_name("pybugs"))


class Result(NamedTuple):
    summary: Summary
    sampling: float  # seconds for the burn-in and the draws
    whole: float  # seconds for the command

    @property
    def rate(self) -> float:
        """The least bulk or tail effective sample size of any node, a second."""
        sizes = [row[key] for row in self.summary.values() for key in ("ess_bulk", "ess_tail")]
        return float(np.nanmin(sizes)) / self.sampling


def _dump(arrays: Arrays) -> str:
    lines = []
    for name, value in arrays.items():
        array = np.asarray(value, float)
        text = f"c({', '.join(map(repr, array.ravel('F').tolist())).replace('nan', 'NA')})"
        if array.ndim > 1:
            text = f"structure({text}, .Dim = c{array.shape})"
        lines.append(f'"{name}" <- {text}\n')
    return "".join(lines)


def write_files(problem: Problem, folder: Path) -> None:
    (folder / "model.bug").write_text(f"model {{\n{problem.model}\n}}\n")
    (folder / "data.R").write_text(_dump(problem.data))
    (folder / "inits.R").write_text(_dump(problem.inits or {}))


def timed(command: list[str], folder: Path, **variables: str) -> tuple[float, str]:
    began = time.perf_counter()
    done = subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed: {done.stdout[-300:]}{done.stderr[-600:]}")
    return time.perf_counter() - began, done.stdout


def footprint(command: list[str], folder: Path) -> str:
    """A command's seconds and peak megabytes."""
    # A child's peak starts from its parent's size, so a small process stands between.
    measure = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    seconds, kilobytes = timed([sys.executable, "-c", measure, *command], folder)
    return f"{seconds:.1f} s, {int(kilobytes) / 1024:,.0f} MB"


def _summary(folder: Path) -> Summary:
    return summarise(read_coda(folder / "outindex.txt", [folder / "outchain1.txt"]))


def jags(problem: Problem, folder: Path, burnin: int, draws: int, glm: bool = False) -> Result:
    (folder / "stamps").write_text("")
    stamp = "system date +%s.%N >> stamps"
    script = [
        "load glm" * glm,
        'model in "model.bug"\ndata in "data.R"\ncompile',
        'parameters in "inits.R"' * bool(problem.inits),
        f"initialize\n{stamp}\nupdate {burnin}",
        *(f"monitor {name}" for name in problem.monitor.split()),
        f'update {draws}\n{stamp}\ncoda *, stem("out")\nexit\n',
    ]
    (folder / "script").write_text("\n".join(script))
    whole, _ = timed(["jags", "script"], folder)
    began, ended = map(float, (folder / "stamps").read_text().split())
    return Result(_summary(folder), ended - began, whole)


def pybugs(
    problem: Problem, folder: Path, burnin: int, draws: int, *options: str, **variables: str
) -> Result:
    command = [PYBUGS, "run", "model.bug", "--data", "data.R", "--format", "json", "--coda", "out"]
    command += ["--inits", "inits.R"] * bool(problem.inits)
    command += ["--monitor", ",".join(problem.monitor.split())]
    command += ["--burnin", str(burnin), "--iter", str(draws), *options]
    whole, printed = timed(command, folder, **variables)
    return Result(_summary(folder), json.loads(printed)["seconds"]["sampling"], whole)


def disagreement(first: Summary, second: Summary) -> float:
    """The largest gap between two means, in Monte Carlo standard errors."""
    pairs = ((row, second[name]) for name, row in first.items())
    return max(abs(a["mean"] - b["mean"]) / np.hypot(a["mcse"], b["mcse"]) for a, b in pairs)
