"""A whole run described as plain values, so that another process can carry it out."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple

from bugs_cli.analysis.summary import Summary, summarise
from bugs_cli.api.model import Model
from bugs_cli.api.run import Run
from bugs_cli.api.schedule import Schedule
from bugs_cli.errors import Notice
from bugs_cli.inputs import Inputs, load
from bugs_cli.language.syntax import Dialect

if TYPE_CHECKING:
    from bugs_cli.api.stored.saved import SavedRun


class Job(NamedTuple):
    model: str
    data: tuple[str, ...]
    inits: tuple[str, ...]
    overrides: dict[str, str]
    sampler: str
    dialect: Dialect | None
    columns: tuple[str, ...] | None
    order: Literal["row", "column"] | None
    schedule: Schedule = Schedule()
    inputs: Inputs | None = None  # the files' contents, for a process that cannot see the files

    def load(self) -> Inputs:
        files = (self.model, self.data, self.inits)
        return self.inputs or load(*files, self.overrides, self.dialect, self.columns, self.order)

    def compile(self, tell: Callable[[Notice], None]) -> Model:
        """Notices are told as they arise, since one may explain an error that follows."""
        inputs = self.load()
        for notice in inputs.notices:
            tell(notice)
        model = Model(inputs, self.sampler)
        for notice in (*model.graph.notices, *model.engine.notices):
            tell(notice)
        return model


class Result(NamedTuple):
    """What is reported of a run. The fields are the keys of the JSON output."""

    nodes: Summary
    chains: int
    burnin: int
    iter: int
    thin: int
    seed: int
    divergences: int
    seconds: dict[str, float]

    @classmethod
    def of(cls, run: Run, schedule: Schedule) -> Result:
        schedule = schedule.after(run.inheritance.set_aside if run.inheritance else 0)
        return cls(
            nodes=run.assessment()[0],
            chains=len(run.chains),
            burnin=schedule.burnin,
            iter=run.iteration - schedule.burnin,
            thin=schedule.thin,
            seed=run.seed,
            divergences=run.divergences,
            seconds=dict(run.seconds),
        )

    @classmethod
    def of_saved(cls, saved: SavedRun) -> Result:
        file, schedule = saved.file, saved.schedule
        return cls(
            nodes=summarise(saved.traces),
            chains=file.chains,
            burnin=schedule.burnin,
            iter=file.iteration - schedule.burnin,
            thin=schedule.thin,
            seed=schedule.seed,
            divergences=file.divergences,
            seconds=file.seconds,
        )
