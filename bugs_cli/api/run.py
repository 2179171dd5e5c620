"""The chains of a model: updated, monitored and read in any order."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import SeedSequence

from bugs_cli.analysis.convergence import Findings, convergence_warnings
from bugs_cli.analysis.summary import Summary, summarise
from bugs_cli.api import limits
from bugs_cli.api.batches import HeldInterrupt, Pacer
from bugs_cli.api.diagnosing import examine, with_collapse
from bugs_cli.api.monitors import TRACE, Monitor, Recording
from bugs_cli.api.selecting import arrange, node_list, select, select_all
from bugs_cli.api.sentinels import SENTINEL, with_sentinels
from bugs_cli.errors import BugsError, BugsWarning, Notice, only_warnings
from bugs_cli.files.draws.traces import Nodes, Trace
from bugs_cli.files.guard import guarding

if TYPE_CHECKING:
    from bugs_cli.api.model import Model
    from bugs_cli.api.stored.earlier_draws import Inheritance

Progress = Callable[[int], None]  # told the run's iteration count after every batch


class Run:
    """Started chains and the draws kept from them. `Model.start` and `Model.sample` make one."""

    def __init__(
        self,
        model: Model,
        starts: Sequence[Any],
        seed: int,
        offset: int = 0,
        restored: bool = False,
    ) -> None:
        """`starts` are each chain's inits or, if `restored`, its snapshot.

        An `offset` gives other streams, so that chains which start again do not repeat numbers.
        """
        self.model = model
        self.seed = limits.whole_number("the seed", seed, 0, limits.MAX_SEED)
        self.iteration = 0
        self.monitors: list[Monitor] = []
        self.earlier_divergences = 0
        self.inheritance: Inheritance | None = None  # from the file that it was taken from
        self._pacer = Pacer(len(starts))
        self._recorder: tuple[bytes, Any] | None = None
        self.failed = False
        self.stopped: tuple[Notice, ...] = ()  # why it went no further than it has
        self._notices: list[Notice] = []
        self._assessed: tuple[object, tuple[Summary, Findings]] | None = None
        self._issued: set[Notice] = set()  # through Python's `warnings`
        self._draws_at_issue = 0

        from bugs_cli.sampling.chain import Chain
        from bugs_cli.sampling.starting import start_chain

        began = perf_counter()
        model.engine.compile()
        compiled = perf_counter()
        streams = SeedSequence(self.seed, spawn_key=(offset,) if offset else ()).spawn(len(starts))
        self.chains = [
            Chain.restored(model.engine, start, n)
            if restored
            else start_chain(model.engine, start, streams[n], n)
            for n, start in enumerate(starts)
        ]
        self.seconds = {
            "compile": model.build_seconds + compiled - began,
            "sampling": perf_counter() - compiled,
        }

    @property
    def divergences(self) -> int:
        """Over all chains, since adaptation ended."""
        return self.earlier_divergences + sum(int(chain.divergences) for chain in self.chains)

    @property
    def warnings(self) -> list[Notice]:
        """Every reason to doubt the run as it stands: in its model, its course and its draws."""
        return only_warnings([*self.notices, *self.verdict()])

    def update(self, iterations: int) -> None:
        """Advance every chain. After KeyboardInterrupt the draws so far are kept, and it can go on.

        The samplers adapt until the first update that has a monitor.
        """
        self.advance(iterations)
        self.issue(self.notices)

    def monitor(self, *nodes: str, thin: int = 1) -> None:
        """Keep the next draw of these nodes, such as "w[1:3]", and every `thin`-th after it."""
        for chosen in select_all(self.model.graph, nodes):
            self.watch(chosen, thin)

    def clear(self, *nodes: str) -> None:
        """Stop monitoring these nodes, or all of them, and forget their draws."""
        self.forget(nodes)

    def draws(self, node: str) -> np.ndarray:
        """A new array of shape (chains, draws, *the shape of `node`)."""
        draws = arrange(self.model.graph, node, self.traces([node]))
        # A loop that reads after every short update must not pay for the diagnostics each time.
        if draws.shape[1] >= 2 * self._draws_at_issue:
            self._draws_at_issue = draws.shape[1]
            self.issue(self.warnings)
        return draws

    def summary(self, *nodes: str) -> Summary:
        """For each element of these nodes, or of all monitors, its mean, sd, R-hat and so on."""
        traces = self.traces(nodes)
        summary = summarise(traces)
        self.issue([*self.notices, *self.verdict(traces, summary)])
        return summary

    def values(self) -> list[dict[str, np.ndarray]]:
        """Each chain's current unknowns, in a form that serves as `inits`."""
        return [chain.values() for chain in self.chains]

    def write_coda(self, stem: str | os.PathLike[str]) -> None:
        """Write STEMindex.txt, STEMchain1.txt, ... as JAGS does."""
        from bugs_cli.files.draws.coda import write_coda

        with guarding(self.model.guard):
            write_coda(self.traces(), os.fspath(stem))
        self.issue(self.warnings)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, data, draws and chains to one file, which `load_run` opens."""
        from bugs_cli.api.stored.saved import contents
        from bugs_cli.files.draws.runfile import save_run_file

        with guarding(self.model.guard):
            save_run_file(os.fspath(path), contents(self))

    # What follows serves the commands and scripts, and is not part of the public interface.

    @property
    def notices(self) -> list[Notice]:
        """The warnings and notes that no later draws can take back. Chains often say the same."""
        raised: dict[str, Notice] = {}
        for notice in (*self._notices, *(n for chain in self.chains for n in chain.notices)):
            raised.setdefault(notice.message, notice)
        return list(dict.fromkeys([*self.model.notices, *raised.values()]))

    def note(self, notice: Notice) -> None:
        self._notices.append(notice)

    def assessment(self) -> tuple[Summary, Findings]:
        """Of all the monitored nodes."""
        state = (self.iteration, [(m.first, m.nodes.cells.tobytes()) for m in self.monitors])
        if self._assessed is None or self._assessed[0] != state:
            summary = summarise(traces := self.traces())
            self._assessed = state, (summary, examine(self, traces, summary))
        summary, findings = self._assessed[1]
        return summary, findings._replace(stopped=self.stopped)

    def verdict(self, traces: Sequence[Trace] = (), summary: Summary | None = None) -> list[Notice]:
        """What the diagnostics say of some of the run's draws, or of all that are monitored."""
        if traces:
            summary = summary or summarise(traces)
            chains, findings = len(traces[0].values), examine(self, traces, summary)
        else:
            chains, (summary, findings) = len(self.chains), self.assessment()
        return convergence_warnings(summary, chains, self.divergences, findings)

    def issue(self, notices: Sequence[Notice]) -> None:
        """Pass new warnings to Python, as coming from the caller of a public method."""
        for notice in only_warnings(notices):
            if notice not in self._issued:
                self._issued.add(notice)
                warnings.warn(BugsWarning(notice), stacklevel=3)

    def check_level(self) -> None:
        if self.failed:
            raise BugsError("the chains failed earlier and cannot go on", hint="start them again")

    def advance(
        self,
        iterations: int,
        progress: Progress | None = None,
        sweeps: int = 1,
        until: float = math.inf,
    ) -> None:
        """Update, counting every `sweeps` sweeps of the samplers as one iteration.

        It stops early, after the batch in which perf_counter passes `until`.
        """
        sweeps = limits.whole_number("the thinning", sweeps, 1, limits.MAX_ITERATIONS)
        most = limits.MAX_ITERATIONS // sweeps
        iterations = limits.whole_number("the number of iterations", iterations, 0, most)
        self.check_level()
        if not iterations:
            return
        self.stopped = ()
        start, total, done = self.iteration, iterations * sweeps, 0
        recording = recorder = None
        self.monitors = with_sentinels(self, iterations)
        if self.monitors:
            recording = Recording(self.monitors, len(self.chains), start, iterations, sweeps)
            recorder = self._recorder_for(recording.cells)
        longest = recording.longest_batch if recording else total

        def advance_chain(at: int, count: int, number: int) -> None:
            chain = self.chains[number]
            if recording is None:
                chain.advance(count)
                return
            if chain.adapting:
                chain.end_adaptation()
            recording.advance(chain, number, recorder, at, count)

        with HeldInterrupt() as interrupt:
            began = perf_counter()
            try:
                while done < total and not interrupt.pending:
                    count = min(self._pacer.size, longest, total - done)
                    self.failed = True  # a batch that raises leaves the chains out of step
                    self._pacer.run(partial(advance_chain, done, count), count)
                    self.failed = False
                    done += count
                    self.iteration = start + done // sweeps
                    if progress:
                        progress(self.iteration)
                    if perf_counter() > until:
                        break
            except BugsError as error:
                raise with_collapse(self, error) from None
            finally:
                if recording:
                    recording.hand_over(done)
                self.seconds["sampling"] += perf_counter() - began
            if self.inheritance:
                self.inheritance.review(self)

    def watch(self, nodes: Nodes, thin: int = 1, purpose: str = TRACE) -> None:
        """Monitor those of the nodes that are not yet monitored for this purpose."""
        thin = limits.whole_number("the thinning", thin, 1, limits.MAX_ITERATIONS)
        for monitor in self._monitors_of(nodes.variable, purpose):
            nodes = nodes.take(np.flatnonzero(~np.isin(nodes.cells, monitor.nodes.cells)))
        if self.model.graph.deviance.offset in nodes.cells:
            from bugs_cli.graph.meanings.likelihood import deviance_caveats

            for caveat in deviance_caveats(self.model.graph.meanings):
                self.model.note(caveat)
        if nodes.names:
            self.monitors.append(
                Monitor(nodes, len(self.chains), self.iteration + 1, thin, purpose)
            )

    def forget(self, nodes: Sequence[str] = (), purpose: str = TRACE) -> None:
        for chosen in select_all(self.model.graph, nodes):
            for monitor in self._monitors_of(chosen.variable, purpose):
                monitor.narrow(np.flatnonzero(~np.isin(monitor.nodes.cells, chosen.cells)))
        self.monitors = [
            monitor
            for monitor in self.monitors
            if monitor.nodes.names and (nodes or monitor.purpose != purpose)
        ]
        if all(monitor.purpose != TRACE for monitor in self.monitors):
            self.monitors = [monitor for monitor in self.monitors if monitor.purpose != SENTINEL]

    def reopen_burnin(self) -> None:
        """Discard the draws so far, and let the samplers adapt again."""
        self.monitors, self.earlier_divergences = [], 0
        for chain in self.chains:
            chain.renew_adaptation()

    def traces(self, nodes: Sequence[str] = (), purpose: str = TRACE) -> list[Trace]:
        """The draws of whichever elements of these nodes are monitored, or of every monitor."""
        if not nodes:
            return [monitor.trace() for monitor in self.monitors if monitor.purpose == purpose]
        traces = []
        for text in node_list(nodes):
            chosen = select(self.model.graph, text)
            found = [
                monitor.trace().take(positions)
                for monitor in self._monitors_of(chosen.variable, purpose)
                if (positions := np.flatnonzero(np.isin(monitor.nodes.cells, chosen.cells))).size
            ]
            if not found:
                raise BugsError(f"{text} is not monitored", hint="monitor it, and then update")
            traces += found
        return traces

    def _monitors_of(self, variable: str, purpose: str) -> list[Monitor]:
        return [m for m in self.monitors if (m.nodes.variable, m.purpose) == (variable, purpose)]

    def _recorder_for(self, cells: np.ndarray) -> Any:
        if self._recorder is None or self._recorder[0] != cells.tobytes():
            began = perf_counter()
            self._recorder = (cells.tobytes(), self.model.engine.recorder(cells))
            self.seconds["compile"] += perf_counter() - began
            self._warn_of_mirrors(self._recorder[1])
        return self._recorder[1]

    def _warn_of_mirrors(self, recorder: Any) -> None:
        shown = np.concatenate([m.nodes.cells for m in self.monitors if m.purpose != SENTINEL])
        for chain in self.chains:
            if chain.mirror and chain.shows_mirror(recorder._replace(cells=shown)):
                self.note(chain.mirror.notice)
