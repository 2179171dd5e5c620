"""A model joined to its data, from which chains are started."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any, Literal

from bugs_cli.api import limits
from bugs_cli.api.run import Run
from bugs_cli.api.schedule import Schedule
from bugs_cli.errors import BugsError, Notice, Source
from bugs_cli.files.guard import active_guard, guarding
from bugs_cli.files.values import Values
from bugs_cli.graph.build import build_graph
from bugs_cli.graph.warnings.unobserved import prior_only
from bugs_cli.inputs import Inputs, load
from bugs_cli.language.syntax import Dialect
from bugs_cli.sampling.engine import Engine

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    FileOrArrays = str | Path | Mapping[str, ArrayLike]


def compile_model(
    path: str | Path | None = None,
    *,
    text: str | None = None,
    data: FileOrArrays | Sequence[FileOrArrays] = (),
    inits: FileOrArrays | Sequence[FileOrArrays] = (),
    overrides: Mapping[str, str | float] | None = None,
    sampler: str = "auto",
    dialect: Dialect | None = None,
    columns: Sequence[str] | None = None,
    order: Literal["row", "column"] | None = None,
) -> Model:
    """Read a model from a file or from `text`, with data and inits from files or from arrays."""
    if path is not None and text is None:
        model: str | Path | Source = path
    elif path is None and text is not None:
        model = Source("<model>", text)
    else:
        raise TypeError("give either the path of a model or its text")
    with guarding():
        inputs = load(model, _several(data), _several(inits), overrides, dialect, columns, order)
        return Model(inputs, sampler)


class Model:
    """A checked model with a sampler chosen for every unknown. `compile_model` makes one."""

    def __init__(self, inputs: Inputs, sampler: str = "auto") -> None:
        if sampler not in limits.SAMPLERS:
            raise BugsError(f"the sampler must be one of {', '.join(limits.SAMPLERS)}")
        began = perf_counter()
        self.inputs, self.sampler = inputs, sampler
        self.guard = active_guard()  # knows the files that it was read from
        self.graph = build_graph(inputs.model, inputs.data, inputs.rival)
        self.engine = Engine(self.graph, sampler)
        self.build_seconds = perf_counter() - began
        self._later_notices: list[Notice] = []

    @property
    def notices(self) -> list[Notice]:
        """Warnings and notes about the model and its files."""
        found = (self.inputs.notices, self.graph.notices, self.engine.notices, self._later_notices)
        return list(dict.fromkeys(notice for notices in found for notice in notices))

    @cached_property
    def fingerprint(self) -> str:
        return self.engine.fingerprint()

    def start(self, *, chains: int | None = None, seed: int = limits.DEFAULT_SEED) -> Run:
        """Chains at iteration 0 with no monitors: by default one for each set of inits, or one."""
        self.check_observed()
        return Run(self, self.chain_inits(chains), seed)

    def check_observed(self) -> list[Notice]:
        """Before any fit, though not before draws from the prior that are asked for as such."""
        notice = prior_only(self.graph, self.inputs.inits)
        if notice:
            self.note(notice)
        return [notice] if notice else []

    def sample(
        self,
        *monitor: str,
        burnin: int | None = None,
        iterations: int | None = None,
        thin: int = 1,
        chains: int | None = None,
        seed: int = limits.DEFAULT_SEED,
    ) -> Run:
        """Start, burn in, monitor and sample, with the same draws as `pybugs run`."""
        schedule = Schedule.given(
            monitor=monitor,
            burnin=burnin,
            iterations=iterations,
            thin=thin,
            chains=chains,
            seed=seed,
        )
        run, chosen = schedule.begin(self, self.note)
        schedule.complete(run, chosen)
        run.issue(run.warnings)
        return run

    def chain_inits(self, chains: int | None) -> list[Values]:
        """The given initial values for each chain, reused in turn."""
        inits = self.inputs.inits or [{}]
        count = len(inits) if chains is None else chains
        count = limits.whole_number("the number of chains", count, 1, limits.MAX_CHAINS)
        return [inits[n % len(inits)] for n in range(count)]

    def note(self, notice: Notice) -> None:
        if notice not in self._later_notices:
            self._later_notices.append(notice)


def _several(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | os.PathLike | Mapping) else list(given)
