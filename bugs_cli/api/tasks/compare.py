"""Several models of the same observations: their evidence, their criteria and their average."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bugs_cli.analysis.summary import Summary, summarise
from bugs_cli.api import limits
from bugs_cli.api.jobs import Job
from bugs_cli.api.stored.draw_sources import Posterior, Tell, Watch, unwatched
from bugs_cli.api.tasks.evidence import evidence_of, several_inits
from bugs_cli.api.tasks.simulate import as_traces, columns, for_new_inputs, select_drawn
from bugs_cli.errors import BugsError, Notice
from bugs_cli.files.draws.traces import Trace
from bugs_cli.inference import waic_loo
from bugs_cli.inference.caveats import unknown_constants
from bugs_cli.inference.compare import averaging
from bugs_cli.inference.compare import scores as scoring
from bugs_cli.inference.compare.observations import observations_of
from bugs_cli.inference.compare.pointwise import Pointwise
from bugs_cli.inference.compare.same_data import pair_cases
from bugs_cli.inference.observed_cases import Cases
from bugs_cli.inference.predict.forward import Forward
from bugs_cli.inference.predict.scenarios import Scenario
from bugs_cli.jit.grouping import distinct, join
from bugs_cli.posterior.roles import cells_of

FIGURES = (
    *("log_evidence", "se", "log_bayes_factor", "prior_weight", "weight"),
    *scoring.FIGURES,
    *("loo_difference", "loo_difference_se"),
)


class Request(NamedTuple):
    prior_weights: tuple[float, ...] = ()
    average: tuple[str, ...] = ()  # nodes
    new: tuple[str, ...] = ()  # files of inputs at which they are predicted
    evidence: bool = True


class Comparison(NamedTuple):
    models: Summary  # for each, its FIGURES
    cases: int
    average: Summary
    seed: int


class _Entrant:
    def __init__(self, job: Job, tell: Tell, watch: Watch) -> None:
        self.job, self.name, self._tell = job, job.model, tell
        self.posterior = Posterior(job, self.tell, watch)
        if not self.posterior.saved:
            chains = len(several_inits(self.posterior.model, job.schedule.chains))
            self.posterior.schedule = job.schedule._replace(chains=chains)
        graph = self.posterior.graph
        graph.meanings.require_certain(f"the likelihood of {self.name}")
        self.cases, self.observations = Cases(graph), observations_of(graph)
        if not graph.meanings.has_data:
            raise BugsError(f"{self.name} has no observed nodes, so it cannot be compared")
        self.figures = dict.fromkeys(FIGURES, math.nan)
        self.elpd: np.ndarray | None = None
        self.averaged: list[Trace] = []
        self._forward: Forward | None = None

    def tell(self, notice: Notice) -> None:
        self._tell(replace(notice, message=f"{self.name}: {notice.message}"))

    def prepare_average(self, request: Request) -> None:
        source = self.posterior
        scenario = Scenario(source.graph, [], set(), [])
        if request.new:
            overrides = self.job.overrides if source.saved else {}
            scenario = for_new_inputs(source, self.job, request.new, overrides, (), self.tell)
        for notice in scenario.notices:
            self.tell(notice)
        try:
            self._chosen = chosen = select_drawn(scenario.graph, request.average)
        except BugsError as error:
            message = f"{self.name}: {error.notice.message}"
            raise BugsError(message, hint="--average takes nodes that every model has") from None
        self._forward = Forward(scenario, join(nodes.cells for nodes in chosen), source.graph)

    def weigh(self, needed: bool) -> None:
        source = self.posterior
        schedule = self.job.schedule if source.saved else source.schedule
        try:
            found = evidence_of(source.model, schedule)
        except BugsError as error:
            notice = replace(error.notice, message=f"{self.name}: {error.notice.message}")
            if needed:
                raise BugsError(notice.message, notice.span, notes=notice.notes) from None
            self._tell(replace(notice, severity="warning"))
            return
        self.figures |= {"log_evidence": found.log_evidence, "se": found.se}
        for notice in found.notices:
            self.tell(notice)

    def sample(self) -> None:
        source, cases, forward = self.posterior, self.cases, self._forward
        pointwise = None if cases.obstacles else Pointwise(cases)
        parents = cells_of(pointwise.parents if pointwise else ())
        limits.check_storage(2 * math.prod(source.size) * len(cases.heads))
        traces = source.traces(distinct(join([parents, *([forward.needs] if forward else [])])))
        states = source.states(traces)
        if pointwise:
            scores = scoring.score(pointwise, states)
        else:
            first = cases.obstacles[0]
            message = f"there is no DIC, WAIC or LOO, because {first.message}"
            scores = scoring.unscored(replace(first, message=message))
        self.figures |= scores.figures
        self.elpd = scores.elpd
        if forward:
            seed = np.random.SeedSequence(self.job.schedule.seed, spawn_key=(2**32,))
            values = forward.draw(columns(states, forward.needs), seed)
            self.averaged = as_traces(self._chosen, forward.as_numbers(values))
            if traces:  # models of one seed err together at the same iterations
                kept = traces[0].iterations
                self.averaged = [trace._replace(iterations=kept) for trace in self.averaged]
        mixing = scores.mixing | summarise(self.averaged)
        doubts = source.warnings(mixing)
        for notice in (*doubts, *scores.notices):
            self.tell(notice)


def compare(
    jobs: Sequence[Job], request: Request, tell: Tell, watch: Watch = unwatched
) -> Comparison:
    """Every refusal that needs no draws comes before any are made."""
    entrants = [_Entrant(job, tell, watch) for job in jobs]
    first = entrants[0]
    paired = [
        pair_cases((first.name, e.name), first.observations, e.observations, tell) for e in entrants
    ]
    for entrant in entrants if request.average else ():
        entrant.prepare_average(request)
    for entrant in entrants:
        if request.evidence:
            entrant.weigh(needed=bool(request.average))
        else:
            for notice in unknown_constants(entrant.posterior.graph):
                entrant.tell(notice)
        entrant.sample()

    weights = _add_weights(entrants, request.prior_weights or [1.0] * len(entrants))
    _add_differences(entrants, all(paired))
    average: Summary = {}
    if request.average:
        errors = [entrant.figures["se"] for entrant in entrants]
        average = averaging.average([entrant.averaged for entrant in entrants], weights, errors)
        every = [name for e in entrants for trace in e.averaged for name in trace.nodes.names]
        if left := [name for name in every if name not in average]:
            tell(Notice(f"{left[0]} is not averaged, because some of the models lack it"))
    models = {entrant.name: entrant.figures for entrant in entrants}
    return Comparison(models, len(first.cases.heads), average, first.job.schedule.seed)


def _add_weights(entrants: list[_Entrant], prior: Sequence[float]) -> np.ndarray:
    """If one evidence is undefined, so is every weight."""
    logs = np.array([entrant.figures["log_evidence"] for entrant in entrants])
    shares = np.array(prior) / max(prior)
    shares /= shares.sum()
    weights = averaging.posterior_weights(logs.tolist(), shares.tolist())
    table = np.column_stack([logs - np.fmax.reduce(logs), shares, weights])
    for entrant, row in zip(entrants, table.tolist(), strict=True):
        entrant.figures |= zip(("log_bayes_factor", "prior_weight", "weight"), row, strict=True)
    return weights


def _add_differences(entrants: list[_Entrant], paired: bool) -> None:
    scored = [(entrant, entrant.elpd) for entrant in entrants if entrant.elpd is not None]
    for entrant, elpd in scored:
        best, its = min(scored, key=lambda pair: pair[0].figures["loo"])
        entrant.figures["loo_difference"] = entrant.figures["loo"] - best.figures["loo"]
        if paired:
            entrant.figures["loo_difference_se"] = waic_loo.deviance_scale(elpd - its)[1]
