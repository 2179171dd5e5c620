"""What each stochastic node stands for: data, a parameter, or a condition on the prior.

BUGS writes these alike, and the posterior does not depend on which is meant. The likelihood, the
evidence and simulated data do, so it is decided here for all of them.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from enum import IntEnum

import numpy as np

from bugs_cli.errors import BugsError, Notice
from bugs_cli.graph.meanings import verdicts
from bugs_cli.graph.meanings.usage import Usage, grouped, is_function
from bugs_cli.graph.network import Network
from bugs_cli.graph.plates import Plate
from bugs_cli.graph.variables import Variable


class Meaning(IntEnum):
    PARAMETER = 1  # or a prediction
    BOUNDED = 2  # a parameter whose bounds leave its prior with a total probability below 1
    CONSTRAINT = 3  # an observed node that only rules out some values of parameters
    MISSING = 4  # an NA among data
    OBSERVED = 5
    PARTLY_OBSERVED = 6  # a multivariate node
    CENSORED = 7  # data that are known to lie in an interval
    RECORD = 8  # an observed dinterval or dround that says which interval that is
    FUNCTION = 9  # data that are a function of unknown nodes, and so have no density
    TRICK = 10  # zeros or ones that stand in for a density written by hand
    HELD = 11  # a parameter that --set gave a value


PRIOR = (Meaning.PARAMETER, Meaning.BOUNDED, Meaning.CONSTRAINT, Meaning.HELD)
DATA = (
    Meaning.OBSERVED,
    Meaning.PARTLY_OBSERVED,
    Meaning.CENSORED,
    Meaning.FUNCTION,
    Meaning.TRICK,
)


class Meanings:
    """A meaning for each node. `doubts` are of those that the model's text leaves open."""

    def __init__(self, graph: Network) -> None:
        self.graph, self.usage = graph, Usage(graph)
        self.of_cell = np.zeros(graph.size, np.int8)
        self.doubts: dict[Notice, Plate] = {}
        self.latents: set[Variable] = set()  # with a node for each datum that is a function of them
        usage = self.usage
        self._set(graph.plates, Meaning.PARAMETER)
        self._set(usage.held, Meaning.HELD)
        self._set((p for p in graph.plates if p.variable in usage.among_data), Meaning.MISSING)
        self._set(usage.valued, Meaning.PARTLY_OBSERVED)
        self._set((plate for plate in usage.valued if plate.observed), Meaning.OBSERVED)
        self._decide_bounds()
        self._decide_functions()
        self._find_tricks()

    def plates(self, *meanings: Meaning, among: Iterable[Plate] | None = None) -> list[Plate]:
        """The nodes with any of these meanings, out of the graph's or those of `among`."""
        plates = self.graph.plates if among is None else among
        wanted = np.isin(np.arange(max(Meaning) + 1), meanings)
        return [part for p in plates for part in p.where(wanted[self.of_cell[p.heads]])]

    def of(self, plate: Plate) -> Meaning:
        """That of its first node. Only a plate of observed functions can have several."""
        return Meaning(self.of_cell[plate.heads[0]])

    def within(self, variable: Variable, *meanings: Meaning) -> np.ndarray:
        """Which of the variable's elements have any of these meanings."""
        return np.isin(self.of_cell[variable.offset : variable.offset + variable.size], meanings)

    @property
    def has_data(self) -> bool:
        return bool(np.isin(self.of_cell, DATA).any())

    def require_certain(self, result: str, unless: Collection[Meaning] = ()) -> None:
        """A doubt does not matter if its likelier meaning is among `unless`."""
        for doubt in (d for d, plate in self.doubts.items() if self.of(plate) not in unless):
            message = f"{result} depends on whether {doubt.message}, and the model does not tell"
            raise BugsError(message, doubt.span, hint=doubt.hint)

    def _set(self, plates: Iterable[Plate], meaning: Meaning) -> None:
        for plate in plates:
            self.of_cell[plate.cells] = meaning

    def _decide_bounds(self) -> None:
        bounded = (plate for plate in self.graph.plates if plate.is_censored)
        for plates in grouped(bounded, lambda plate: plate.statement.span):
            verdict, first = verdicts.on_bounds(self.usage, plates), plates[0]
            confiners = self.usage.confiners_of(plates)
            self._set(plates, Meaning.CENSORED if verdict.is_data else Meaning.BOUNDED)
            self._set(confiners, Meaning.RECORD if verdict.is_data else Meaning.CONSTRAINT)
            if not verdict.certain:
                way = f"give {first.variable.name} as NA in the data" if confiners else "write C(,)"
                self._doubt(
                    first,
                    "is censored data or a parameter with bounds",
                    f"{way} if it is censored data, or bound it with T(,) if it is a parameter",
                )

    def _decide_functions(self) -> None:
        usage = self.usage
        functions = (p for p in self.graph.plates if is_function(p) or usage.is_test(p))
        for plates in grouped(functions, lambda plate: plate.statement.span):
            self._set(filter(is_function, plates), Meaning.RECORD)
            random = [part for p in plates for part in p.where(usage.has_unknown_parent(p))]
            if not random:
                continue
            verdict = verdicts.on_function(usage, plates)
            self._set(random, Meaning.FUNCTION if verdict.is_data else Meaning.CONSTRAINT)
            self.latents.update(verdict.latents)
            if not verdict.certain:
                self._doubt(
                    random[0],
                    "is data or a constraint on the prior",
                    "if it is data, give the latent variable that it describes as NA in the data; "
                    "if not, bound the parameters with T(,)",
                )

    def _find_tricks(self) -> None:
        usage, observed = self.usage, self.plates(Meaning.OBSERVED)
        for plates in grouped(observed, lambda p: (p.variable, p.statement.distribution.name)):
            if not plates[0].distribution.proper:
                self._set(plates, Meaning.TRICK)
            elif usage.all_alike(plates):
                by_hand = (p for p in plates if verdicts.is_written_by_hand(usage, p))
                self._set(by_hand, Meaning.TRICK)

    def _doubt(self, plate: Plate, question: str, hint: str) -> None:
        message = f"{plate.first_node} {question}"
        self.doubts[Notice(message, plate.statement.span, hint=hint)] = plate
