"""The usual course of a run: burn in, monitor, sample, and perhaps go on until there is enough."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from bugs_cli.api import limits
from bugs_cli.api.extending import next_round
from bugs_cli.api.selecting import select_all, select_default
from bugs_cli.errors import Notice
from bugs_cli.files.draws.traces import Nodes

if TYPE_CHECKING:
    from bugs_cli.api.model import Model
    from bugs_cli.api.run import Progress, Run
    from bugs_cli.api.stored.checkpoints import Keeper


class Schedule(NamedTuple):
    monitor: tuple[str, ...] = ()
    burnin: int = limits.DEFAULT_BURNIN
    iterations: int = limits.DEFAULT_ITERATIONS
    thin: int = 1
    chains: int | None = None
    seed: int = limits.DEFAULT_SEED
    until_ess: int | None = None
    max_iterations: int = limits.DEFAULT_CAP  # applies only with `until_ess`
    may_extend: bool = False  # the length was not given, so the diagnostics may ask for more
    may_discard: bool = False  # nor was the burn-in, which may then grow too

    @classmethod
    def given(cls, **settings: Any) -> Schedule:
        """None stands for a setting that the user left out."""
        stated = {name: value for name, value in settings.items() if value is not None}
        unstated = not stated.keys() & {"iterations", "until_ess"}
        return cls(**stated, may_extend=unstated, may_discard=unstated and "burnin" not in stated)

    @property
    def end(self) -> int:
        return self.burnin + self.iterations

    def after(self, iteration: int) -> Schedule:
        """With the same end, and a burn-in that lasts at least until this iteration."""
        burnin = max(self.burnin, iteration)
        return self._replace(burnin=burnin, iterations=self.end - burnin)

    def check(self, least_iterations: int = 1) -> None:
        most = limits.MAX_ITERATIONS
        limits.whole_number("the burn-in", self.burnin, 0, most)
        limits.whole_number("the number of iterations", self.iterations, least_iterations, most)
        limits.whole_number("the thinning", self.thin, 1, most)
        limits.whole_number("the cap on iterations", self.max_iterations, 1, most)

    def choose(self, model: Model, tell: Callable[[Notice], None]) -> list[Nodes]:
        """The nodes to monitor. Refusals come before any waiting."""
        self.check()
        chosen = select_all(model.graph, self.monitor)
        if not chosen:
            chosen, notes = select_default(model.graph)
            for note in notes:
                tell(note)
        rows = len(model.chain_inits(self.chains)) * len(range(0, self.iterations, self.thin))
        limits.check_storage(rows * sum(len(nodes.cells) for nodes in chosen))
        return chosen

    def begin(self, model: Model, tell: Callable[[Notice], None]) -> tuple[Run, list[Nodes]]:
        """Started chains and the nodes to monitor."""
        chosen = self.choose(model, tell)
        return model.start(chains=self.chains, seed=self.seed), chosen

    def finish(
        self,
        run: Run,
        chosen: list[Nodes],
        progress: Progress | None = None,
        keeper: Keeper | None = None,
    ) -> None:
        """Do whatever part of `burnin` and `iterations` the run has not done yet.

        Draws that a longer burn-in has overtaken are discarded, and their nodes become `chosen`.
        """

        def reach(end: int) -> None:
            while run.iteration < end:
                run.advance(end - run.iteration, progress, until=keeper.due if keeper else math.inf)
                if keeper and run.iteration < end:
                    keeper.keep(run, self)

        if any(monitor.first <= self.burnin for monitor in run.monitors) and self.may_discard:
            chosen[:] = [trace.nodes for trace in run.traces()]
            run.reopen_burnin()
        reach(self.burnin)
        for nodes in chosen:
            run.watch(nodes, self.thin)
        reach(self.end)

    def rounds(self, run: Run) -> Iterator[Schedule]:
        """This schedule, and after each is finished a longer one, for as long as that is wanted.

        The lengths depend on the chains alone, so a resumed run stops where an unbroken one would.
        """
        schedule: Schedule | None = self
        while schedule:
            yield schedule
            schedule = next_round(run, schedule)

    def complete(self, run: Run, chosen: list[Nodes]) -> Schedule:
        """Go through every round. Returns the lengths that the run came to."""
        for schedule in self.rounds(run):
            schedule.finish(run, chosen)
        return schedule._replace(may_extend=False)
