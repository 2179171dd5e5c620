"""The chains of a model with their monitors: updated, monitored and read in any order."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import SeedSequence

from bugs_cli.analysis.convergence import Findings, convergence_warnings
from bugs_cli.analysis.summary import Summary, summarise
from bugs_cli.api import limits
from bugs_cli.api.batches import HeldInterrupt, Pacer
from bugs_cli.api.compiled_model import CompiledModel
from bugs_cli.api.diagnosing import examine, with_collapse
from bugs_cli.api.divergences import DivergenceCounter
from bugs_cli.api.monitors import TRACE, Monitor, Recording, new_monitor
from bugs_cli.api.progress import Progress
from bugs_cli.api.results import Criteria
from bugs_cli.api.selecting import node_list, select, select_all
from bugs_cli.api.sentinels import SENTINEL, with_sentinels
from bugs_cli.errors import BugsError, Notice
from bugs_cli.files.draws.traces import Nodes, Trace
from bugs_cli.sampling.starting import resume_chain, start_chains

if TYPE_CHECKING:
    from bugs_cli.api.stored.earlier_draws import Inheritance


class MonitoredChains:
    """The state of a `Run`, which is all that a saved run holds. Scripts drive it directly."""

    def __init__(
        self,
        model: CompiledModel,
        starts: Sequence[Any],
        seed: int,
        offset: int = 0,
        restored: bool = False,
        streams: Sequence[SeedSequence] = (),
    ) -> None:
        """`starts` are each chain's inits or, if `restored`, its snapshot.

        An `offset` gives other streams, so that chains which start again do not repeat numbers.
        `streams`, one for each chain, take the place of those that the seed would give.
        """
        self.model = model
        self.seed = limits.whole_number("the seed", seed, 0, limits.MAX_SEED)
        self.iteration = 0
        self.monitors: list[Monitor] = []
        self.earlier_divergences = 0
        self.divergent: list[list[int]] = [[] for _ in starts]  # each chain's iterations
        self.inheritance: Inheritance | None = None  # is set when a saved run is restored
        self.set_aside = 0  # draws up to this iteration were contradicted, and are not reported
        self._pacer = Pacer(len(starts))
        self._recorder: tuple[bytes, Any] | None = None
        self.failed = False
        self.stopped: tuple[Notice, ...] = ()  # says why the run was not extended further
        self.scored: Criteria | None = None  # of the draws as they stand, if a schedule asked
        self._notices: list[Notice] = []
        self._assessed: tuple[object, tuple[Summary, Findings]] | None = None

        began = perf_counter()
        model.engine.compile(for_new_chains=not restored)
        self.seconds = {"compile": model.build_seconds + perf_counter() - began, "sampling": 0.0}
        with self._timed():
            root = SeedSequence(self.seed, spawn_key=(offset,) if offset else ())
            self.chains = (
                [resume_chain(model.engine, start, n) for n, start in enumerate(starts)]
                if restored
                else start_chains(model.engine, starts, streams or root.spawn(len(starts)))
            )

    @contextmanager
    def _timed(self) -> Iterator[None]:
        """Count the block as sampling, except for any code that the chains ask to have built."""
        began, built = perf_counter(), self.model.engine.building_seconds
        try:
            yield
        finally:
            building = self.model.engine.building_seconds - built
            self.seconds["compile"] += building
            self.seconds["sampling"] += max(perf_counter() - began - building, 0)

    @property
    def divergences(self) -> int:
        """Over all chains, since adaptation ended."""
        return self.earlier_divergences + sum(int(chain.divergences) for chain in self.chains)

    @property
    def round_trips(self) -> int | None:
        """Of all chains since adaptation ended, or None if they are not tempered."""
        ladders = [c.crossing.ladder for c in self.chains if c.crossing and c.crossing.ladder]
        return sum(ladder.round_trips for ladder in ladders) if ladders else None

    @property
    def notices(self) -> list[Notice]:
        """The warnings and notes that no later draws can take back, each once for all chains."""
        raised: dict[str, Notice] = {}
        for notice in (*self._notices, *(n for chain in self.chains for n in chain.notices)):
            raised.setdefault(notice.message, notice)
        return list(dict.fromkeys([*self.model.notices, *raised.values()]))

    def note(self, *notices: Notice) -> None:
        self._notices += notices

    def assessment(self) -> tuple[Summary, Findings]:
        """Summarise and examine all the monitored nodes. The answer is cached."""
        state = (self.iteration, [(m.first, m.nodes.cells.tobytes()) for m in self.monitors])
        if self._assessed is None or self._assessed[0] != state:
            summary = summarise(traces := self.traces())
            self._assessed = state, (summary, self.examine(traces, summary))
        summary, findings = self._assessed[1]
        return summary, findings._replace(stopped=self.stopped)

    def examine(self, traces: Sequence[Trace], summary: Summary) -> Findings:
        """`summary` is of the `traces`, or of what was computed from them."""
        if self.failed or not any(trace.values.size for trace in traces):
            return Findings()
        sentinels = self.traces(purpose=SENTINEL)
        findings = examine(self.model.engine, self.chains, traces, sentinels, summary)
        if (trips := self.round_trips) is None:
            return findings
        from bugs_cli.sampling.crossing.moves import shortage

        crossings = [chain.crossing for chain in self.chains if chain.crossing]
        return findings._replace(uncrossed=shortage(self.model.graph, crossings, trips))

    def verdict(self, traces: Sequence[Trace] = (), summary: Summary | None = None) -> list[Notice]:
        """What the diagnostics say of some of the run's draws, or of all that are monitored."""
        if traces:
            summary = summary or summarise(traces)
            chains, findings = len(traces[0].values), self.examine(traces, summary)
        else:
            chains, (summary, findings) = len(self.chains), self.assessment()
        return convergence_warnings(summary, chains, self.divergences, findings)

    def check_not_failed(self) -> None:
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
        self.check_not_failed()
        if not iterations:
            return
        self.stopped, self.scored = (), None
        start, total, done = self.iteration, iterations * sweeps, 0
        recording = recorder = None
        self.monitors = with_sentinels(
            self.monitors, self.model.engine, len(self.chains), start + iterations
        )
        if self.monitors:
            counter = DivergenceCounter(self.monitors, self.chains)
            recorded = [*self.monitors, counter]
            recording = Recording(recorded, len(self.chains), start, iterations, sweeps)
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

        with HeldInterrupt() as interrupt, self._timed():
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
                raise with_collapse(self.model.graph, self.chains, error) from None
            finally:
                if recording:
                    recording.hand_over(done)
                    counter.add_to(self.divergent)
            self._review_earlier_draws()

    def watch(self, nodes: Nodes, thin: int = 1, purpose: str = TRACE) -> None:
        """Monitor those of the nodes that are not yet monitored for this purpose."""
        thin = limits.whole_number("the thinning", thin, 1, limits.MAX_ITERATIONS)
        for monitor in self._monitors_of(nodes.variable, purpose):
            nodes = nodes.take(np.flatnonzero(~np.isin(nodes.cells, monitor.nodes.cells)))
        self.model.check_deviance(nodes)
        if self.model.graph.model.dialect == "jags":
            nodes = nodes.as_jags_names_them()
        if nodes.names:
            self.monitors.append(
                new_monitor(nodes, len(self.chains), self.iteration + 1, thin, purpose)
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
        self.divergent = [[] for _ in self.chains]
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

    def _review_earlier_draws(self) -> None:
        """Go on with the new draws alone if they contradict those of another release."""
        past = self.inheritance
        if past and (nodes := past.differing(self.monitors, self.iteration)):
            self.set_aside, self.earlier_divergences = past.until, 0
            self.divergent = [[n for n in own if n > past.until] for own in self.divergent]
            self.note(past.set_aside(self.model, nodes))
            self.monitors = [
                Monitor.holding(monitor.trace().window(self.set_aside + 1), monitor.purpose)
                if monitor.first <= self.set_aside
                else monitor
                for monitor in self.monitors
            ]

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
