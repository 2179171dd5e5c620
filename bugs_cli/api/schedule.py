"""The usual course of a run: burn in, monitor, sample."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from bugs_cli.api import limits
from bugs_cli.api.selecting import select_all, select_default
from bugs_cli.errors import Notice
from bugs_cli.files.traces import Nodes

if TYPE_CHECKING:
    from bugs_cli.api.model import Model
    from bugs_cli.api.run import Progress, Run


class Schedule(NamedTuple):
    monitor: tuple[str, ...] = ()
    burnin: int = limits.DEFAULT_BURNIN
    iterations: int = limits.DEFAULT_ITERATIONS
    thin: int = 1
    chains: int | None = None
    seed: int = limits.DEFAULT_SEED

    def begin(self, model: Model, tell: Callable[[Notice], None]) -> tuple[Run, list[Nodes]]:
        """Started chains and the nodes to monitor. Refusals come before any waiting."""
        limits.whole_number("the burn-in", self.burnin, 0, limits.MAX_ITERATIONS)
        limits.whole_number("the number of iterations", self.iterations, 1, limits.MAX_ITERATIONS)
        limits.whole_number("the thinning", self.thin, 1, limits.MAX_ITERATIONS)
        chosen = select_all(model.graph, self.monitor)
        if not chosen:
            chosen, notes = select_default(model.graph)
            for note in notes:
                tell(note)
        rows = len(model.chain_inits(self.chains)) * len(range(0, self.iterations, self.thin))
        limits.check_storage(rows * sum(len(nodes.cells) for nodes in chosen))
        return model.start(chains=self.chains, seed=self.seed), chosen

    def finish(self, run: Run, chosen: list[Nodes], progress: Progress | None = None) -> None:
        """Do whatever part of the schedule the run has not done yet."""
        run.advance(max(0, self.burnin - run.iteration), progress)
        for nodes in chosen:
            run.watch(nodes, self.thin)
        run.advance(max(0, self.burnin + self.iterations - run.iteration), progress)
