"""Print the tables of docs/performance.md. Arguments pick problems by a part of their names."""

import os
import shutil
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
from against_stan import REWRITTEN, capture_recapture, stan
from nutpie_astro import nutpie_result
from problems import PROBLEMS, Problem, poisson_mixed_model
from programs import PYBUGS, disagreement, footprint, jags, pybugs, write_files

BURNIN, DRAWS, STAN_DRAWS, ROUNDS = 1000, 10_000, 3000, 5
JAGS_ROWS = 100_000  # beyond this it would take longer than all the rest together


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row("---", *["---:"] * (len(cells) - 1))


def prepared(name: str, folder: Path) -> Problem:
    problem = PROBLEMS[name](np.random.default_rng(1))
    write_files(problem, folder)
    return problem


def race(names: list[str], folder: Path) -> None:
    header("model", "JAGS", "pybugs", "ratio", "largest gap in means")
    ratios = []
    for name in names:
        problem = prepared(name, folder)
        runs = [jags(problem, folder, BURNIN, DRAWS, glm) for glm in (False, True)]
        theirs, ours = max(runs, key=lambda run: run.rate), pybugs(problem, folder, BURNIN, DRAWS)
        ratios.append(ours.rate / theirs.rate)
        gap = disagreement(ours.summary, theirs.summary)
        row(name, f"{theirs.rate:,.0f}", f"{ours.rate:,.0f}", f"{ratios[-1]:.1f}", f"{gap:.1f}")
    row("geometric mean", "", "", f"{geometric_mean(ratios):.1f}", "")


def start_up(folder: Path) -> None:
    header("whole command, 500 + 1,000 iterations", "JAGS, s", "pybugs", "with an empty cache")
    for name in ("astro10", "straight line"):
        problem, rounds = prepared(name, folder), []
        for _ in range(ROUNDS):
            with tempfile.TemporaryDirectory() as cache:
                first, again = (
                    pybugs(problem, folder, 500, 1000, XDG_CACHE_HOME=cache) for _ in "12"
                )
            rounds.append([jags(problem, folder, 500, 1000).whole, again.whole, first.whole])
        theirs, *ours = map(median, zip(*rounds, strict=True))
        row(name, f"{theirs:.2f}", *(f"{s:.2f} s, {s / theirs:.1f} times" for s in ours))


def astro_in_other_ways(folder: Path) -> None:
    problem = prepared("astro10", folder)
    header("astro10", "effective samples a second, as a share of auto's", "other seconds")
    results = {}
    if find_spec("nutpie"):
        results["PyMC with nutpie"] = nutpie_result(problem, BURNIN, DRAWS)
    for sampler in ("gibbs", "metropolis", "nuts", "auto"):
        results[f"--sampler {sampler}"] = pybugs(
            problem, folder, BURNIN, DRAWS, "--sampler", sampler
        )
    for name, result in results.items():
        ratio, before = result.rate / results["--sampler auto"].rate, result.whole - result.sampling
        row(name, f"{ratio:.2f}", f"{before:.1f}")
    long = (BURNIN, 30 * DRAWS, "--thin", "100", "--chains")
    one, two = (
        min(pybugs(problem, folder, *long, chains).sampling for _ in range(3)) for chains in "12"
    )
    print(f"\nTwo chains take {two / one:.2f} times as long as one, which takes {one:.1f} s.")


def large_data(folder: Path) -> None:
    header("rows", "JAGS", "--sampler gibbs", "--sampler auto")
    script = 'model in "model.bug"\ndata in "data.R"\ncompile\ninitialize\nupdate 10\nexit\n'
    (folder / "script").write_text(script)
    ours = [PYBUGS, "run", "model.bug", "--data", "data.R", "--burnin", "0", "--iter", "10"]
    ours += ["--monitor", "a", "--sampler"]
    for rows in (10_000, 100_000, 1_000_000):
        write_files(poisson_mixed_model(np.random.default_rng(1), rows, rows // 100), folder)
        theirs = footprint(["jags", "script"], folder) if rows <= JAGS_ROWS else "not run"
        row(f"{rows:,}", theirs, *(footprint([*ours, name], folder) for name in ("gibbs", "auto")))


def hidden_states(folder: Path) -> None:
    header("animals", "occasions", "JAGS", "pybugs")
    script = 'model in "model.bug"\ndata in "data.R"\ncompile\nparameters in "inits.R"\n'
    (folder / "script").write_text(script + "initialize\nupdate 500\nexit\n")
    ours = [PYBUGS, "run", "model.bug", "--data", "data.R", "--burnin", "400", "--iter", "100"]
    for sizes in ((1000, 8), (10_000, 8), (1000, 80)):
        write_files(capture_recapture(np.random.default_rng(1), *sizes), folder)
        commands = ["jags", "script"], [*ours, "--monitor", "b"]
        row(*(f"{size:,}" for size in sizes), *(footprint(c, folder) for c in commands))


def race_stan(folder: Path) -> None:
    header("model", "Stan", "pybugs", "ratio", "largest gap in means")
    for name, make in REWRITTEN.items():
        write_files(problem := make(np.random.default_rng(1)), folder)
        theirs = stan(name, problem, folder, BURNIN, STAN_DRAWS)
        ours = pybugs(problem, folder, BURNIN, STAN_DRAWS)
        figures = f"{theirs.rate:,.0f}", f"{ours.rate:,.0f}", f"{ours.rate / theirs.rate:.1f}"
        row(name.replace("_", " "), *figures, f"{disagreement(ours.summary, theirs.summary):.1f}")


def main() -> None:
    if not shutil.which("jags"):
        sys.exit("the benchmark compares pybugs with JAGS, which is not on the path")
    names = [name for name in PROBLEMS if all(word in name for word in sys.argv[1:])]
    with tempfile.TemporaryDirectory() as scratch:
        race(names, Path(scratch))
        if len(sys.argv) == 1:
            start_up(Path(scratch))
            astro_in_other_ways(Path(scratch))
            large_data(Path(scratch))
            hidden_states(Path(scratch))
            if "CMDSTAN" in os.environ:
                race_stan(Path(scratch))


if __name__ == "__main__":
    main()
