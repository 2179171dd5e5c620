"""The usual course of a run: burn in, monitor, sample, and perhaps go on until there is enough."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from bugs_cli.analysis.convergence import RHAT_GOOD, mixing_of, shortfall
from bugs_cli.analysis.diagnostics import LEAST_DRAWS
from bugs_cli.api import limits
from bugs_cli.api.selecting import select_all, select_default
from bugs_cli.errors import Notice
from bugs_cli.files.traces import Nodes

if TYPE_CHECKING:
    from bugs_cli.api.keeping import Keeper
    from bugs_cli.api.model import Model
    from bugs_cli.api.run import Progress, Run

LEAST_GROWTH, MOST_GROWTH = 1.25, 4.0  # an ESS from few draws is itself a rough figure


class Schedule(NamedTuple):
    monitor: tuple[str, ...] = ()
    burnin: int = limits.DEFAULT_BURNIN
    iterations: int = limits.DEFAULT_ITERATIONS
    thin: int = 1
    chains: int | None = None
    seed: int = limits.DEFAULT_SEED
    until_ess: int | None = None
    max_iterations: int = limits.DEFAULT_CAP  # applies only with `until_ess`

    @property
    def end(self) -> int:
        return self.burnin + self.iterations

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
        """Do whatever part of `burnin` and `iterations` the run has not done yet."""

        def reach(end: int) -> None:
            while run.iteration < end:
                run.advance(end - run.iteration, progress, until=keeper.due if keeper else math.inf)
                if keeper and run.iteration < end:
                    keeper.keep(run, self)

        reach(self.burnin)
        for nodes in chosen:
            run.watch(nodes, self.thin)
        reach(self.end)

    def rounds(self, run: Run) -> Iterator[Schedule]:
        """This schedule, and after each is finished a longer one, until `until_ess` is met.

        The lengths depend on the draws alone, so a resumed run stops where an unbroken one would.
        """
        yield (schedule := self)
        while self.until_ess:
            traces = run.traces()
            if min(len(trace.iterations) for trace in traces) < LEAST_DRAWS:
                factor, worst = MOST_GROWTH, "there are too few draws to judge"
            elif lack := shortfall(mixing_of(*run.assessment()), self.until_ess, RHAT_GOOD):
                factor, worst = lack
            else:
                return
            width = len(run.chains) * sum(len(m.nodes.cells) for m in run.monitors)
            # Joining the rounds' draws takes as much room again.
            room = limits.most_stored() // (2 * width) * self.thin
            if schedule.iterations >= min(self.max_iterations, room):
                limit, hint = ("the cap", "raise --max-iter")
                if room < self.max_iterations:
                    limit, hint = "the limit of memory", "monitor fewer nodes, or thin"
                message = f"stopped at {limit}, after {schedule.iterations} iterations: {worst}"
                run.note(Notice(message, hint=hint))
                return
            growth = min(max(1.1 * factor, LEAST_GROWTH), MOST_GROWTH)
            wanted = 100 * math.ceil(schedule.iterations * growth / 100)
            yield (schedule := self._replace(iterations=min(wanted, self.max_iterations, room)))
