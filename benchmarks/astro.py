"""Time the paper's run from the shell, and count its effective samples a second."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RUN = [str(Path(sys.executable).with_name("pybugs")), "run", "astro10.bug", "--format", "json"]
PAPER = ["--burnin", "500", "--iter", "1000"]
ROUNDS = 5


def run(options: list[str], cache: str) -> tuple[float, dict]:
    environment = os.environ | {"XDG_CACHE_HOME": cache}
    began = time.perf_counter()
    done = subprocess.run(RUN + options, cwd=ROOT, env=environment, capture_output=True, check=True)
    return time.perf_counter() - began, json.loads(done.stdout)


def least_rate(result: dict) -> float:
    sizes = (min(node["ess_bulk"], node["ess_tail"]) for node in result["nodes"].values())
    return min(sizes) / result["seconds"]["sampling"]


def main() -> None:
    first, again = [], []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as cache:
            first.append(run(PAPER, cache)[0])
            again.append(run(PAPER, cache)[0])
    print(f"whole command, empty cache: {statistics.median(first):.2f} s")
    print(f"whole command, repeated:    {statistics.median(again):.2f} s")
    with tempfile.TemporaryDirectory() as cache:
        for sampler in ("auto", "gibbs"):
            options = ["--sampler", sampler, "--iter", "10000", "--seed"]
            rates = [least_rate(run([*options, str(seed)], cache)[1]) for seed in range(ROUNDS)]
            print(
                f"--sampler {sampler}: {statistics.median(rates):,.0f} effective samples a second"
            )


if __name__ == "__main__":
    main()
