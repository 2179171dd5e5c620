"""The figures that are reported of a run."""

from typing import NamedTuple

from bugs_cli.analysis.summary import Summary


class Result(NamedTuple):
    """The fields are the keys of the JSON output."""

    nodes: Summary
    chains: int
    burnin: int
    iter: int
    thin: int
    seed: int
    divergences: int
    seconds: dict[str, float]
    round_trips: int | None = None  # if the chains are tempered
