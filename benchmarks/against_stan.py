"""Models that an expert would rewrite for Stan, each beside such a program in stan/."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
from problems import Generator, Problem
from programs import Result, timed
from scipy.integrate import odeint
from scipy.special import expit

from bugs_cli.analysis.summary import summarise
from bugs_cli.files.draws.traces import Nodes, Trace


def capture_recapture(rng: Generator, animals: int = 400, occasions: int = 8) -> Problem:
    weight, first = rng.normal(size=(animals, 1)), rng.integers(1, occasions, (animals, 1))
    month = np.arange(1, occasions + 1)
    alive = (month >= first) & (month < first + rng.geometric(expit(-1 - 0.5 * weight)))
    y = (month == first) | (alive & (rng.random(alive.shape) < expit(-0.3 * weight)))
    return Problem(
        """for (i in 1:N) {
          logit(stay[i]) <- b[1] + b[2] * weight[i]
          logit(trap[i]) <- b[3] + b[4] * weight[i]
          z[i, first[i]] <- 1
          for (t in (first[i] + 1):T) {
            z[i, t] ~ dbern(stay[i] * z[i, t - 1])  y[i, t] ~ dbern(trap[i] * z[i, t])
          }
        }
        for (k in 1:4) { b[k] ~ dnorm(0, 0.25) }""",
        {"N": animals, "T": occasions, "weight": weight[:, 0], "first": first[:, 0], "y": y * 1},
        "b",
        {"z": np.where(month > first, 1, np.nan)},
    )


def disease_map(rng: Generator, side: int = 45) -> Problem:
    areas = np.arange(1, side * side + 1).reshape(side, side)
    start = np.concatenate([areas[:-1], areas[:, :-1]], axis=None)
    end = np.concatenate([areas[1:], areas[:, 1:]], axis=None)
    own, other = np.append(start, end), np.append(end, start)
    waves = np.sin(np.add.outer(np.arange(side) / 5, np.cos(np.arange(side) / 7) * 3)).ravel()
    expected = rng.uniform(2, 10, areas.size)
    return Problem(
        """for (i in 1:N) { y[i] ~ dpois(expected[i] * exp(a + u[i])) }
        u[1:N] ~ car.normal(adj[], weights[], num[], tau)
        tau <- pow(sigma, -2)  sigma ~ dunif(0, 5)  a ~ dnorm(0, 0.01)""",
        {"N": areas.size, "y": rng.poisson(expected * np.exp(0.3 * waves)), "expected": expected}
        | {"adj": other[np.argsort(own, kind="stable")], "num": np.bincount(own)[1:]}
        | {"weights": np.ones(len(own)), "edges": len(start), "from": start, "to": end},
        "a sigma",
    )


def epidemic(rng: Generator) -> Problem:
    def change(x: np.ndarray, _: float) -> list[float]:
        return [-0.6 * x[0] * x[1], 0.6 * x[0] * x[1] - 0.2 * x[1]]

    day = np.arange(0, 41, 2.0)
    return Problem(
        """x[1:N, 1:2] <- ode(start[], day[], D(C[1:2], t), 0, 1.0E-6)
        D(C[1], t) <- -contact * C[1] * C[2]
        D(C[2], t) <- contact * C[1] * C[2] - recovery * C[2]
        for (i in 1:N) { y[i] ~ dpois(people * x[i, 2]) }
        contact ~ dlnorm(-0.5, 4)  recovery ~ dlnorm(-1.5, 4)  people ~ dlnorm(6, 1)""",
        {"N": 20, "day": day[1:], "start": np.array([0.99, 0.01])}
        | {"y": rng.poisson(500 * odeint(change, [0.99, 0.01], day)[1:, 1])},
        "contact recovery people",
    )


REWRITTEN = {make.__name__: make for make in (capture_recapture, disease_map, epidemic)}


def stan(name: str, problem: Problem, folder: Path, burnin: int, draws: int) -> Result:
    """Compiles and runs the program with CmdStan, whose folder is in CMDSTAN."""
    shutil.copy(Path(__file__).with_name("stan") / f"{name}.stan", folder)
    make = ["make", "-s", "STAN_NO_RANGE_CHECKS=true", str(folder / name)]
    subprocess.run(make, cwd=os.environ["CMDSTAN"], check=True, stdout=subprocess.DEVNULL)
    (folder / "data.json").write_text(json.dumps(problem.data, default=np.ndarray.tolist))
    words = f"sample num_warmup={burnin} num_samples={draws} data file=data.json init=0.5"
    words += " random seed=1 output file=out.csv refresh=0"
    whole, _ = timed([str(folder / name), *words.split()], folder)
    text = (folder / "out.csv").read_text()
    header, *rows = (line for line in text.splitlines() if line and not line.startswith("#"))
    names = [re.sub(r"\.(\d+)$", r"[\1]", column) for column in header.split(",")]
    places = np.flatnonzero([n.partition("[")[0] in problem.monitor.split() for n in names])
    nodes = Nodes("", (), [names[k] for k in places], places[:, None], places < 0, places)
    values = np.loadtxt(rows, delimiter=",", usecols=places)[None]
    (seconds,) = re.findall(r"([\d.]+) seconds \(Total\)", text)
    return Result(summarise([Trace(nodes, values, range(draws))]), float(seconds), whole)
