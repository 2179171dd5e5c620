"""Draws of any unknown nodes of a model, from a saved run or from chains run for the purpose."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext

import numpy as np

from bugs_cli.analysis.convergence import convergence_warnings
from bugs_cli.analysis.summary import Summary
from bugs_cli.api import limits
from bugs_cli.api.diagnosing import examine
from bugs_cli.api.jobs import Job
from bugs_cli.api.run import Progress, Run
from bugs_cli.api.stored.saved import SavedRun
from bugs_cli.errors import BugsError, Notice, only_warnings
from bugs_cli.files.archive import is_archive
from bugs_cli.files.draws.traces import Nodes, Trace
from bugs_cli.graph.graph import Graph
from bugs_cli.graph.variables import Selection
from bugs_cli.inference.replay import States
from bugs_cli.jit.grouping import join

Tell = Callable[[Notice], None]
Watch = Callable[[int, int], AbstractContextManager[Progress | None]]  # given a length and a start
_OWN = "posterior"  # the purpose of the monitors that are set here


def unwatched(length: int, start: int) -> AbstractContextManager[None]:
    return nullcontext()


class Posterior:
    """`job.model` names a model, which the job's schedule is then run for, or a saved run."""

    def __init__(self, job: Job, tell: Tell, watch: Watch = unwatched) -> None:
        self.name, self._tell, self._watch = job.model, tell, watch
        self.saved = SavedRun(job.model) if is_archive(job.model) else None
        self.model = self.saved.compile() if self.saved else job.compile(tell)
        self.graph = self.model.graph
        self.schedule = self.saved.schedule if self.saved else job.schedule
        self._run: Run | None = None
        self._told = set(() if self.saved else self.model.notices)
        self._tell_new(self.saved.notices if self.saved else ())

    def traces(self, cells: np.ndarray) -> list[Trace]:
        """The draws of these cells, by variable, all kept at the same iterations."""
        wanted = nodes_at(self.graph, cells)
        if not self.saved:
            run = self.model.start(chains=self.schedule.chains, seed=self.schedule.seed)
            self._tell_new(run.notices)
            return self._sample(run, wanted, self.schedule.burnin, self.schedule.iterations)
        stored = self._stored()
        found = [t.take(np.flatnonzero(np.isin(t.nodes.cells, cells))) for t in stored]
        kept = self.graph.arena.mask(*(trace.nodes.cells for trace in found))
        lacking = [nodes.variable for nodes in wanted if not kept[nodes.cells].all()]
        codes = self.model.engine.factors.logic.codes
        rounded = [
            t.nodes.variable
            for t in found
            if codes and codes.have_lost_logs(t.nodes.cells, t.values)
        ]
        if not lacking and not rounded:
            return [trace for trace in found if trace.nodes.names]
        why = f"no draws of {', '.join(lacking)}"
        if not lacking:
            why = f"draws of {', '.join(dict.fromkeys(rounded))} that have rounded to 0 or 1"
        length = len(stored[0].iterations) * self.schedule.thin
        message = (
            f"{self.name} has {why}, so its chains go on for {length} iterations; "
            "the file is left as it is"
        )
        self._tell(Notice(message, severity="note"))
        run = self.saved.restore(self.model, self._tell)
        run.monitors = []
        return self._sample(run, wanted, 0, length)

    def warnings(self, summary: Summary) -> list[Notice]:
        """About a summary of the draws that `traces` gave, or of what was made from them."""
        if self._run:
            findings = examine(self._run, self._run.traces(purpose=_OWN), summary)
            found = convergence_warnings(summary, self.size[0], self._run.divergences, findings)
        else:
            found = self.saved.verdict(summary) if self.saved else []
        return only_warnings(found)

    @property
    def size(self) -> tuple[int, int]:
        """The number of chains, and of draws in each."""
        if self.saved:
            return self.saved.file.chains, len(self._stored()[0].iterations)
        chains = len(self.model.chain_inits(self.schedule.chains))
        return chains, len(range(0, self.schedule.iterations, self.schedule.thin))

    def states(self, traces: list[Trace]) -> States:
        values = [np.empty((*self.size, 0)), *(trace.values for trace in traces)]
        return States(join(trace.nodes.cells for trace in traces), np.concatenate(values, axis=2))

    def _stored(self) -> list[Trace]:
        """The saved traces that were kept at the same iterations as the longest."""
        assert self.saved
        kept = max((trace.iterations for trace in self.saved.traces), key=len, default=None)
        if not kept:
            message = (
                f"{self.name} has no draws: it was saved at iteration {self.saved.file.iteration}"
            )
            raise BugsError(message, hint="pybugs resume goes on with it")
        return [
            trace._replace(nodes=self.saved.nodes_in(self.model, trace.nodes))
            for trace in self.saved.traces
            if trace.iterations == kept
        ]

    def _sample(self, run: Run, wanted: list[Nodes], burnin: int, iterations: int) -> list[Trace]:
        chains, draws = self.size
        limits.check_storage(chains * draws * sum(len(nodes.cells) for nodes in wanted))
        if wanted:
            with self._watch(burnin + iterations, run.iteration) as progress:
                run.advance(burnin, progress)
                for nodes in wanted:
                    run.watch(nodes, self.schedule.thin, _OWN)
                run.advance(iterations, progress)
        self._run = run
        self._tell_new(only_warnings(run.notices))
        return run.traces(purpose=_OWN)

    def _tell_new(self, notices: Iterable[Notice]) -> None:
        for notice in notices:
            if notice not in self._told:
                self._told.add(notice)
                self._tell(notice)


def nodes_at(graph: Graph, cells: np.ndarray) -> list[Nodes]:
    found, mask = [], graph.arena.mask(cells)
    for variable in graph.variables.values():
        own = variable.cells.ravel()
        if mask[own].any():
            chosen = Selection(variable, own[mask[own]])
            fixed = graph.arena.known[chosen.cells]
            found.append(
                Nodes(
                    variable.name, variable.shape, chosen.names, chosen.indices, fixed, chosen.cells
                )
            )
    return found
