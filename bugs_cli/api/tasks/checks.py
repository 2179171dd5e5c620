"""A saved run's data beside their replicates, under the same draws."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from bugs_cli.api.covariates import Covariates
from bugs_cli.api.further_data import FurtherData
from bugs_cli.api.tasks.simulate import Simulation, Simulator
from bugs_cli.errors import BugsError, Notice, Source
from bugs_cli.files.draws.traces import Nodes, Trace
from bugs_cli.files.values import Given
from bugs_cli.graph.graph import Graph
from bugs_cli.inference.alignment import aligned
from bugs_cli.inference.formulas import Formulas, operand_in
from bugs_cli.inference.predict import predictive_checks as checks
from bugs_cli.inference.predict.dependence import untransformed
from bugs_cli.inference.predict.discrepancies import define_discrepancies
from bugs_cli.inference.predict.forward import Forward
from bugs_cli.inference.predict.predictive_checks import Pair, Response
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.programs import Definition
from bugs_cli.language.names import names_of
from bugs_cli.wording import listed

Cells = Callable[[Graph], np.ndarray]  # finds or defines the same quantities in either graph


class Replicates(NamedTuple):
    response: Response
    values: Pair
    covariates: Covariates


def _cells_at(places: Mapping[str, np.ndarray], graph: Graph) -> np.ndarray:
    return join(graph.variables[name].offset + own for name, own in places.items())


class _Checker:
    """Gathers quantities, and then computes each from the replicates and from the real data."""

    def __init__(self, simulator: Simulator, files: Sequence[str]) -> None:
        self.simulator, self.fitted = simulator, simulator.source.graph
        self.tell = simulator.source.tell
        self._names = [*sorted(names_of(self.fitted.model).used), *self.fitted.builder.data]
        self.data = FurtherData(self.fitted.builder.data, files, self._names)
        self._asked: list[tuple[list[str], Cells, np.ndarray | None]] = []

    def ask(self, names: list[str], cells: Cells, known: np.ndarray | None = None) -> int:
        """`known` are the real values, if no draw changes them. Returns the place in `draw`."""
        self._asked.append((names, cells, known))
        return len(self._asked) - 1

    def ask_nodes(self, nodes: Nodes, completed: bool = False) -> int:
        places = self.places(nodes)
        known = None if completed else checks.known_values(self.fitted, nodes.variable, places)
        return self.ask(nodes.names, partial(_cells_at, {nodes.variable: places}), known)

    def places(self, nodes: Nodes) -> np.ndarray:
        return nodes.cells - self.simulator.graph.variables[nodes.variable].offset

    def ask_formulas(self, texts: Sequence[str]) -> Callable[[list[Pair]], list[Pair]]:
        """Ask for what they read. The result computes them from all that `draw` gives."""
        graph, fresh = self.simulator.graph, self.simulator.scenario.fresh
        sources, operand = [Source("--check", text) for text in texts], partial(operand_in, graph)
        formulas = Formulas(
            sources, self._names, operand, self.data, graph.library, graph.model.dialect
        )
        self._refuse_untransformed(formulas.read)
        functions = [
            formulas.function(name) for name in formulas.definers if name not in formulas.read
        ]
        drawn_again = graph.arena.mask(
            *(graph.variables[n].cells for n in fresh & {*graph.variables})
        )
        places = []
        for nodes, needs, _ in functions:
            cells = partial(_cells_at, needs)
            if not (graph.ancestors(cells(graph)) & drawn_again[: graph.size]).any():
                raise BugsError(
                    f"{nodes.variable} cannot be checked, because it is the same for every "
                    "replicate as for the data",
                    hint=f"make it a formula of {' or '.join(self.simulator.scenario.responses)}",
                )
            places.append(self.ask(nodes.names, cells))
        return lambda drawn: [
            Pair(drawn[place].names, *map(function.compute, drawn[place][1:]))
            for place, function in zip(places, functions, strict=True)
        ]

    def _refuse_untransformed(self, read: set[str]) -> None:
        """In z <- log(y) only z is replicated, so the real y would be paired with a drawn z."""
        for response in self.simulator.scenario.responses:
            for name in sorted(read & untransformed(self.fitted.model, response)):
                if (
                    operand_in(self.fitted, name).constants.size
                    >= self.fitted.variables[response].size
                ):
                    raise BugsError(
                        f"a check cannot read {name}, because the model computes {response} from "
                        f"it, and only {response} has replicates",
                        hint=f"write the formula in {response}; if {name} is a covariate, give it "
                        "another name with --data",
                    )

    def ask_discrepancies(self, response: Response, label: str, groups: np.ndarray) -> int:
        words = ["chisq", "freeman.tukey"][: 1 + response.is_count]

        def cells(graph: Graph) -> np.ndarray:
            return define_discrepancies(graph, response.name, response.places, groups)[: len(words)]

        return self.ask([f"{word}({label})" for word in words], cells)

    def draw(self, count: int | None) -> list[Pair]:
        simulator, forwards, ends = self.simulator, [], []
        for scenario, is_real in ((simulator.scenario, False), (simulator.as_observed(), True)):
            derived: list[Definition]
            with scenario.graph.arena.aside() as derived:
                wanted = [
                    join([]) if is_real and known is not None else cells(scenario.graph)
                    for _, cells, known in self._asked
                ]
            forwards.append(Forward(scenario, join(wanted), simulator.source.graph, derived))
            ends.append(np.cumsum(list(map(len, wanted)))[:-1])
        sides = map(partial(np.split, axis=2), simulator.draw_together(forwards, count), ends)
        return [
            Pair(names, replicated, real if known is None else known)
            for (names, _, known), replicated, real in zip(self._asked, *sides, strict=True)
        ]


class _ResponseCheck:
    """The statistics, discrepancies and totals of those of some nodes that are data."""

    def __init__(self, checker: _Checker, nodes: Nodes) -> None:
        self._checker, places = checker, checker.places(nodes)
        self.response = response = Response(checker.fitted, nodes.variable, places)
        self._seen = np.flatnonzero(np.isin(places, response.places))
        counters = {name: Given(array, "a loop") for name, array in response.counters().items()}
        indices = nodes.indices[self._seen]
        align = partial(aligned, checker.fitted, checker.fitted.variables[nodes.variable])
        self.covariates = Covariates(
            checker.data.under(counters), nodes.variable, nodes.shape, indices, align
        )
        self.place = checker.ask_nodes(nodes, completed=response.is_censored)
        if response.is_censored:
            message = (
                f"each draw completes the censored values of {response.name}, within their bounds"
            )
            checker.tell(Notice(message, severity="note"))

    def values(self, drawn: list[Pair]) -> Pair:
        return drawn[self.place].take(self._seen)

    def ask(self, by: str | None) -> None:
        response, name = self.response, self.response.name
        self._groups = self.covariates.groups(by) if by else None
        groupings = {name: np.arange(len(self._seen))}
        if self._groups:
            groupings[f"{name} by {by}"] = self._groups.numbers
            self._totals = [f"sum({name}[{by}={label}])" for label in self._groups.labels]
        self._discrepancies = [
            self._checker.ask_discrepancies(response, label, groups)
            for label, groups in groupings.items()
            if response.has_moments and len(groups) > 1
        ]

    def pairs(self, drawn: list[Pair]) -> Iterator[Pair]:
        values = self.values(drawn)
        yield checks.of_statistics(self.response.statistics(), values)
        yield from (drawn[place] for place in self._discrepancies)
        if self._groups:
            yield Pair(
                self._totals, *(checks.group_totals(self._groups.numbers, v) for v in values[1:])
            )


def _with_data(responses: list[_ResponseCheck], needed: bool) -> list[_ResponseCheck]:
    found = [each for each in responses if each.response.is_checked]
    if needed and not found:
        names = listed(each.response.name for each in responses)
        raise BugsError(
            f"there is nothing to check, as replicates of {names} say nothing of the data",
            hint="give the data a distribution, if need be with --plugin",
        )
    return found


def check(
    simulator: Simulator,
    monitor: Sequence[str],
    formulas: Sequence[str],
    by: str | None,
    files: Sequence[str],
    count: int | None,
) -> Simulation:
    """Check the nodes of `monitor`, or else the responses, and then the `formulas`.

    `by` names a grouping of the responses: a loop's counter, or data of the run or of the `files`.
    """
    checker, chosen = _Checker(simulator, files), simulator.choose(monitor)
    responses = [] if monitor else [_ResponseCheck(checker, nodes) for nodes in chosen]
    monitored = [checker.ask_nodes(nodes) for nodes in chosen] if monitor else []
    responses = _with_data(responses, needed=bool(by) or not (monitor or formulas))
    grouped = [each for each in responses if by and each.covariates.has(by)] or responses[:1]
    for each in responses:
        each.ask(by if each in grouped else None)
    computed = checker.ask_formulas(formulas) if formulas else lambda _: []
    drawn = checker.draw(count)
    pairs = [pair for each in responses for pair in each.pairs(drawn)]
    pairs += [drawn[place] for place in monitored] + computed(drawn)
    kept = range(1, drawn[0].replicated.shape[1] + 1)
    traces = [
        Trace(nodes, pair.replicated, kept) for nodes, pair in zip(chosen, drawn, strict=False)
    ]
    return Simulation("replicates", checks.checked(pairs), traces, simulator.seed)


def replicates(
    simulator: Simulator, nodes: Sequence[str], files: Sequence[str]
) -> list[Replicates]:
    """The data among these nodes, or else all the responses, with their replicates."""
    checker = _Checker(simulator, files)
    found = [_ResponseCheck(checker, each) for each in simulator.choose(nodes)]
    for response in (each.response for each in found):
        if not len(response.places) or response.name not in simulator.scenario.responses:
            responses = ", ".join(simulator.scenario.responses)
            raise BugsError(
                f"{response.name} is not an observed response", hint=f"those are {responses}"
            )
    found = found if nodes else _with_data(found, needed=True)
    drawn = checker.draw(None)
    return [Replicates(each.response, each.values(drawn), each.covariates) for each in found]
