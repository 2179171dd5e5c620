"""A graph's samplers, compiled once for all its chains."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from time import perf_counter
from typing import NamedTuple

import numpy as np

from bugs_cli.errors import Notice
from bugs_cli.graph.graph import Graph
from bugs_cli.identity import engine_digest
from bugs_cli.jit.blas import one_thread
from bugs_cli.jit.codegen import cache, native
from bugs_cli.jit.codegen.linker import Linked, link
from bugs_cli.jit.grouping import join
from bugs_cli.jit.routines import MAIN_STREAM, SUMMED_STREAM
from bugs_cli.posterior.cut_stages import above_the_cuts, bypassed_cuts
from bugs_cli.posterior.factors import Factors, posterior
from bugs_cli.posterior.forward import forward_draws
from bugs_cli.posterior.roles import Roles, assign_roles, cells_of
from bugs_cli.sampling import tuning
from bugs_cli.sampling.alarms import Watch
from bugs_cli.sampling.inits.search import HiddenStates, Starter
from bugs_cli.sampling.modes.effort import Costs, Effort, costs_of, effort_for
from bugs_cli.sampling.modes.terrain import Terrain
from bugs_cli.sampling.modes.two_blocks import TwoBlocks, two_blocks_of
from bugs_cli.sampling.planner import Choice, Plan
from bugs_cli.sampling.recorder import Recorder, recorder_for
from bugs_cli.sampling.strategies import RIVALS, STRATEGIES
from bugs_cli.sampling.sweeps.recorded import sweeps
from bugs_cli.sampling.sweeps.repeated import repeated_as_told


class Assignment(NamedTuple):
    variable: str
    nodes: int
    sampler: str
    reason: str


class Variant(NamedTuple):
    """Which of a model's engines: the doublings of its counts' windows, or its place in RIVALS."""

    widenings: int = 0
    rival: int = 0  # counted from 1

    @property
    def description(self) -> str:
        """A rival's key in `RIVALS`."""
        return list(RIVALS)[self.rival - 1]


class Engine:
    @one_thread
    def __init__(
        self,
        graph: Graph,
        sampler: str = "auto",
        simulated: Collection[str] = (),
        sibling: tuple[Engine, Variant] | None = None,
        stage: tuple[Factors, Roles] | None = None,
    ) -> None:
        """`simulated` variables count as data and are drawn afresh after every sweep.

        The chain then has the joint distribution of the model, if the samplers are right.
        A `sibling` is another engine of the same model, given with the variant that this one is.
        A `stage` is the part of the model that lies above its cuts, to be sampled alone.
        """
        self.first: Engine = sibling[0].first if sibling else self
        self.variant = variant = sibling[1] if sibling else Variant()
        self._siblings = {variant: self}
        self.building_seconds = 0.0  # spent on what is built only when a chain asks for it
        self._recorders: dict[bytes, Recorder] = {}
        graph.arena.allocate_aligned(0)  # so that its cells lie alike, whenever it is built
        begin = graph.arena.size
        self.graph, self.arena, self.sampler = graph, graph.arena, sampler
        self.notices: list[Notice] = []  # true of every run; a chain keeps its own
        self._stage = stage
        self.roles = stage[1] if stage else assign_roles(graph, simulated)
        self.factors = stage[0] if stage else posterior(graph, self.roles)
        strategy = RIVALS[variant.description][1] if variant.rival else None
        self.plan = Plan(
            self.factors, self.roles, strategy or STRATEGIES[sampler], variant.widenings
        )
        self.tried, self.repeats = self.arena.allocate(2)  # cells for the trials of other plans
        if variant.rival:
            self.plan.sweep = repeated_as_told(self.plan.sweep, self.repeats)
        self.notices += [*self.plan.notices, *bypassed_cuts(self.factors, self.roles.free)]
        logic = self.factors.logic
        self.steps = [*self.plan.sweep.steps, *(watch.step for watch in self.plan.watches)]
        if self.roles.simulated:
            draws = forward_draws(logic, self.roles.simulated, MAIN_STREAM)
            self.steps += self.plan.draw_back + logic.complete(draws).program()
        self.watch = Watch(logic)
        self.steps = self.watch.rationing.around(self.steps) + self.watch.steps
        self.state_size = self.arena.size
        # The part of a chain's state that lies beyond that of the first engine.
        self.further = slice(begin, self.state_size) if sibling else slice(0, 0)

    def assignments(self) -> list[Assignment]:
        """How many nodes of each variable get each sampler, and why."""
        integrated, forward = map(cells_of, (self.roles.integrated, self.roles.forward))
        choices = [
            *self.plan.choices,
            Choice("integrated out", "it is censored, and has no children", integrated),
            Choice("forward draw", "no data lie at or below it", forward),
        ]
        heads = self.arena.mask(*(plate.heads for plate in self.roles.unknown))
        rows = []
        for name in self.graph.unobserved():
            variable, found = self.graph.variables[name], defaultdict(list)
            for method, reason, cells in choices:
                inside = (cells >= variable.offset) & (cells < variable.offset + variable.size)
                if count := int(heads[cells[inside]].sum()):
                    found[method].append((count, reason))
            for method, pairs in found.items():
                counts, reasons = zip(*pairs, strict=True)
                reason = "; ".join(dict.fromkeys(reasons))
                rows.append(Assignment(name, sum(counts), method, reason))
        return rows

    @cached_property
    def sweep(self) -> Linked:
        native.function_of(sweeps)
        return link(self.steps)[0]

    @cached_property
    def starter(self) -> Starter:
        if self.first is not self:
            return self.first.starter
        states = self.plan.hidden
        if not states:
            return Starter(self.factors, self.roles)
        draws = [step for some in states for step in some.draws(SUMMED_STREAM)[0]]
        hidden = HiddenStates(join(some.nodes.cells for some in states), draws)
        return Starter(self.factors, self.roles, hidden)

    @cached_property
    def costs(self) -> Costs:
        return costs_of(self.plan, self.starter.factors)

    @cached_property
    def effort(self) -> Effort | None:
        """None if the model gets no search for modes."""
        # Across a cut no joint density says which basin is the heavier.
        if len(self.graph.cuts) and not self._stage:
            return None
        return effort_for(self.plan, self.factors, self.roles, self.costs)

    @cached_property
    def above_cuts(self) -> Engine | None:
        """An engine in which the nodes above the cuts can be searched, if they need that."""
        if self._stage or self.roles.simulated or not len(self.graph.cuts):
            return None
        stage = above_the_cuts(self.factors, self.roles)
        if stage is None or not (engine := Engine(self.graph, self.sampler, stage=stage)).effort:
            return None
        engine.compile()
        return engine

    @cached_property
    def two_blocks(self) -> TwoBlocks | None:
        return self.effort and two_blocks_of(self.plan, self.starter, self.sweep)

    @cached_property
    def terrain(self) -> Terrain | None:
        with self._building():
            return self.effort and Terrain(self.starter, self.plan.updates, self.effort)

    @cached_property
    def unsampled(self) -> Recorder | None:
        """Draws every unknown node that the sweeps leave alone."""
        cells = join([cells_of([*self.roles.forward, *self.roles.integrated]), self.plan.summed])
        return self.recorder(cells) if len(cells) else None

    @cached_property
    def state_recorder(self) -> Recorder:
        """Records every node that has a sampler, and a fresh draw of those that are summed out."""
        return Recorder(cells_of(self.roles.free), link(self.plan.draw_back)[0], self.variant)

    def compile(self, for_new_chains: bool = True) -> None:
        # In Python 3.11 each cached property has a lock, which must never be taken before this one.
        with native.lock:
            _ = self.sweep, self.starter, self.state_recorder
            _ = for_new_chains and (self.two_blocks or self.terrain or self.above_cuts)

    @contextmanager
    def _building(self) -> Iterator[None]:
        """Chains ask from their threads. The lock keeps them from a half-built arena."""
        with native.lock:
            began = perf_counter()
            yield
            self.first.building_seconds += perf_counter() - began

    def recorder(self, cells: np.ndarray) -> Recorder:
        found = recorder_for(self.factors.logic, self.roles, self.plan, cells)
        return found._replace(variant=self.variant)

    def own(self, recorder: Recorder) -> Recorder:
        """This engine's recorder of the same cells, since each sums out nodes of its own."""
        if recorder.variant == self.variant:
            return recorder
        with native.lock:
            if (key := recorder.cells.tobytes()) not in self._recorders:
                self._recorders[key] = self.recorder(recorder.cells)
        return self._recorders[key]

    @property
    def rivals(self) -> list[Variant]:
        """The other plans that the burn-in may try. Sweeps below a cut are not comparable."""
        if self.sampler != "auto" or self.roles.simulated or self.variant.rival:
            return []
        methods = set() if len(self.graph.cuts) else {choice.method for choice in self.plan.choices}
        for plate in self.roles.free:
            is_long = plate.unknown.sum() > tuning.TRIAL_LONGEST_ZERO_SUM
            if is_long and plate.distribution.constraint == "zero sum":
                methods.discard("NUTS")
        return [
            Variant(0, k) for k, (method, _) in enumerate(RIVALS.values(), 1) if method in methods
        ]

    def sibling(self, variant: Variant) -> Engine:
        with self._building():
            if variant not in (siblings := self.first._siblings):
                siblings[variant] = Engine(
                    self.graph, self.sampler, (), (self, variant), self._stage
                )
            _ = siblings[variant].sweep, siblings[variant].state_recorder
        return siblings[variant]

    def numbered(self, widenings: float, rival: float) -> Engine | None:
        """The engine of a variant that a file names, if this model can have it."""
        engine = self.first
        while engine.plan.watches and engine.variant.widenings < widenings:
            engine = engine.sibling(Variant(engine.variant.widenings + 1))
        if engine.sampler == "auto" and not widenings and rival in range(1, len(RIVALS) + 1):
            engine = engine.sibling(Variant(0, int(rival)))
        return engine if engine.variant == (widenings, rival) else None

    def fingerprint(self) -> str:
        """For one model and its data, engines with equal fingerprints make the same draws."""
        samplers = [update.method for update in self.plan.updates]
        return cache.digest(f"{native.platform()} {self.state_size} {samplers} {engine_digest()}")
