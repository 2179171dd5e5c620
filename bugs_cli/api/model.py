"""The public `Model`, and `compile_model`, which makes one."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from bugs_cli.api import limits
from bugs_cli.api.compiled_model import CompiledModel
from bugs_cli.api.data_seeds import data_seed_for, with_data_seed
from bugs_cli.api.fitting import Fit
from bugs_cli.api.notices import Tell
from bugs_cli.api.plugins import Paths, library_with
from bugs_cli.api.run import Run
from bugs_cli.api.schedule import Schedule
from bugs_cli.errors import Source
from bugs_cli.files.guard import guarding
from bugs_cli.inputs import Inputs, load
from bugs_cli.language.syntax import Dialect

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
    data_seed: int = limits.DEFAULT_SEED,
    plugins: Paths = (),
) -> Model:
    """Read a model from a file or from `text`, with data and inits from files or from arrays.

    `data_seed` is for the draws of a `data` block.
    """
    limits.whole_number("data_seed", data_seed, 0, limits.MAX_SEED)
    if path is not None and text is None:
        model: str | Path | Source = path
    elif path is None and text is not None:
        model = Source("<model>", text)
    else:
        raise TypeError("give either the path of a model or its text")
    with guarding():
        files = model, _several(data), _several(inits)
        inputs = load(*files, overrides, dialect, columns, order, library=library_with(plugins))
        return Model(with_data_seed(inputs, data_seed_for(data_seed)), sampler, overrides=overrides)


class Model(CompiledModel):
    """A checked model with a sampler chosen for every unknown. `compile_model` makes one."""

    def __init__(
        self,
        inputs: Inputs,
        sampler: str = "auto",
        listener: Tell | None = None,
        overrides: Mapping[str, str | float] | None = None,
    ) -> None:
        """`overrides` are those that the inputs were loaded with, which new data must keep."""
        super().__init__(inputs, sampler, listener)
        self._overrides = dict(overrides or {})

    def with_data(self, data: Mapping[str, ArrayLike]) -> Model:
        """A model with these arrays in place of the data of their names. This one is unchanged.

        Its checks and its plan are made again, because both depend on the values.
        """
        from bugs_cli.inputs.later import with_replaced

        if not isinstance(data, Mapping):
            raise TypeError("give the new data as a dictionary of arrays")
        with guarding(self.guard):
            inputs = with_replaced(self.inputs, data, self._overrides)
            return Model(inputs, self.sampler, overrides=self._overrides)

    def start(self, *, chains: int | None = None, seed: int = limits.DEFAULT_SEED) -> Run:
        """Chains at iteration 0 with no monitors: by default one for each set of inits, or one."""
        self.check_observed()
        return Run(self, self.chain_inits(chains), seed)

    def sample(
        self,
        *monitor: str,
        burnin: int | None = None,
        iterations: int | None = None,
        thin: int = 1,
        chains: int | None = None,
        seed: int = limits.DEFAULT_SEED,
        criteria: bool = False,
    ) -> Run:
        """Start, burn in, monitor and sample, with the same draws as `pybugs run`."""
        schedule = Schedule.given(
            monitor=monitor,
            burnin=burnin,
            iterations=iterations,
            thin=thin,
            chains=chains,
            seed=seed,
            criteria=criteria,
        )
        fit = self.begin(schedule)
        fit.complete()
        fit.run.issue(fit.run.warnings)
        return fit.run

    def begin(self, schedule: Schedule) -> Fit:
        """Start chains for a schedule. This is not part of the public interface."""
        chosen = self.nodes_to_monitor(schedule)
        return Fit(self.start(chains=schedule.chains, seed=schedule.seed), schedule, chosen)


def _several(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | os.PathLike | Mapping) else list(given)
