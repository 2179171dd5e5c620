"""What each stochastic node stands for: data, a parameter, or a condition on the prior.

BUGS writes these alike, and the posterior does not depend on which is meant. The likelihood, the
evidence and simulated data do, so it is decided here for all of them, by docs/meanings.md.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bugs_cli.errors import BugsError, Notice
from bugs_cli.graph.observables import Within
from bugs_cli.graph.plates import Plate
from bugs_cli.graph.spellings import Spellings
from bugs_cli.graph.variables import Variable
from bugs_cli.jit.grouping import join
from bugs_cli.jit.nodes import cells_in
from bugs_cli.jit.traced import Traced, Value
from bugs_cli.language.names import operands, variables
from bugs_cli.language.syntax import Call, Expression

if TYPE_CHECKING:
    from bugs_cli.graph.graph import Graph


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

# The values at which a distribution's density is the simplest function of its first parameter.
_DUMMIES = {
    **dict.fromkeys(("dpois", "dexp", "dgeom", "dnegbin"), (0,)),
    **dict.fromkeys(("dbern", "dbin"), (0, 1)),
    "dcat": (1, 2),
}
_REGRESSIONS = {"ilogit", "phi", "icloglog", "inverse logit", "inverse probit", "inverse cloglog"}
_RATES = {"exp", "inverse log"}


class Verdict(NamedTuple):
    is_data: bool
    certain: bool = True


class Meanings:
    """A meaning for each node. `doubts` are of those that the model's text leaves open."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.spellings = graph, Spellings(graph.model)
        self.of_cell = np.zeros(graph.size, np.int8)
        self.doubts: dict[Notice, Plate] = {}
        self.like_priors: list[Plate] = []  # censored by C(,), where I(,) would bound a prior
        self.latents: set[Variable] = set()  # a node for each datum that is a function of it
        self._set(graph.plates, Meaning.PARAMETER)
        valued = [p for p in graph.plates if _has_values(p) and not _is_function(p)]
        held = list(filter(self._is_held, valued))
        valued = [plate for plate in valued if plate not in held]
        self._set(held, Meaning.HELD)
        self._among_data = {plate.variable for plate in valued}
        self._set((p for p in graph.plates if p.variable in self._among_data), Meaning.MISSING)
        # A variable that the data give as NA throughout is declared to be data.
        self._declared = {
            variable
            for variable in {plate.variable for plate in graph.plates}
            if variable.given is not None and np.isnan(variable.given.array).all()
        }
        self._set(valued, Meaning.PARTLY_OBSERVED)
        self._set((plate for plate in valued if plate.observed), Meaning.OBSERVED)
        self._decide_bounds()
        self._decide_functions()
        self._find_tricks()

    def plates(self, *meanings: Meaning, among: Iterable[Plate] | None = None) -> list[Plate]:
        """The nodes with any of these meanings, out of the graph's or those of `among`."""
        plates = self.graph.plates if among is None else among
        return [part for p in plates for part in p.where(np.isin(self.of_cell[p.heads], meanings))]

    def of(self, plate: Plate) -> Meaning:
        """For some rows of a plate of the graph that `plates` did not part."""
        return Meaning(self.of_cell[plate.heads[0]])

    def within(self, variable: Variable, *meanings: Meaning) -> np.ndarray:
        """Which of the variable's elements have any of these meanings."""
        return np.isin(self.of_cell[variable.offset : variable.offset + variable.size], meanings)

    @property
    def has_data(self) -> bool:
        return bool(np.isin(self.of_cell, DATA).any())

    def require_certain(self, result: str, unless: Meaning | None = None) -> None:
        """A doubt does not matter if its likelier meaning is `unless`."""
        for doubt in (d for d, plate in self.doubts.items() if self.of(plate) != unless):
            message = f"{result} depends on whether {doubt.message}, and the model does not tell"
            raise BugsError(message, doubt.span, hint=doubt.hint)

    def inputs_behind(self, plate: Plate, expressions: Iterable[Expression | None]) -> list[str]:
        """The data without a distribution that these parts of the plate's statement read."""
        names = self.spellings.behind(variables(expressions) - plate.rows.counters.keys())
        defined = {*self.spellings.logical, *self.graph.builder.definers}
        return sorted(names & self.graph.builder.data.keys() - defined)

    def arrays_behind(self, plate: Plate) -> list[str]:
        """For a trick, the inputs that may be the real observations."""
        names = self.inputs_behind(plate, plate.statement.distribution.arguments)
        return [name for name in names if self.graph.builder.data[name].array.size > 1]

    def transformed(self, plate: Plate) -> list[str]:
        """The data that the plate's values are computed from, unless they are plain copies."""
        target = plate.statement.target
        if not any(isinstance(item, Call) for item in self.spellings.written_out(target)):
            return []
        names = self.spellings.behind([target.name]) - self.spellings.logical.keys()
        return sorted(names & self.graph.builder.data.keys())

    @cached_property
    def confiners(self) -> list[tuple[Plate, np.ndarray]]:
        """The observed functions that became bounds, each with the cells that its rows confine."""
        kept = self.graph.tape.mask(*(plate.heads for plate in self.graph.plates))
        return [
            (part, np.broadcast_to(part.params[0].node.array, part.count))
            for plate in self.graph.builder.observed_functions
            for part in plate.where(~kept[plate.heads])
        ]

    def confiners_of(self, plates: Iterable[Plate]) -> list[Plate]:
        heads = self.graph.tape.mask(*(plate.heads for plate in plates))
        return [part for plate, cells in self.confiners for part in plate.where(heads[cells])]

    def is_latent(self, variable: Variable) -> bool:
        """Whether the data hold none of its values, but only what a dinterval or dround says."""
        plates = [plate for plate in self.graph.plates if plate.variable is variable]
        return variable not in self._among_data and any(p.bounding == "confined" for p in plates)

    def is_ordinal(self, confiner: Plate) -> bool:
        """Whether it puts latent values into categories, between cut points that cases share."""
        names = self._names_in([(confiner, confiner.statement.distribution.arguments[:1])])
        among_data = any(variable.name in names for variable in self._among_data)
        return not (among_data or _is_rounding(confiner) or _limits_are_indexed(confiner))

    def _set(self, plates: Iterable[Plate], meaning: Meaning) -> None:
        for plate in plates:
            self.of_cell[plate.cells] = meaning

    def _is_held(self, plate: Plate) -> bool:
        given = plate.variable.given
        if given is None or given.origin != "--set" or plate.distribution.discrete:
            return False
        read = self._names_in((p, operands(p.statement)) for p in self.graph.plates)
        return not self.is_random(*plate.inputs) and plate.variable.name in read

    def _decide_bounds(self) -> None:
        bounded = (p for p in self.graph.plates if p.bounding in ("censored", "confined"))
        for plates in _grouped(bounded, lambda plate: plate.statement.span):
            verdict, first = self._of_bounds(plates), plates[0]
            self._set(plates, Meaning.CENSORED if verdict.is_data else Meaning.BOUNDED)
            self._set(
                self.confiners_of(plates), Meaning.RECORD if verdict.is_data else Meaning.CONSTRAINT
            )
            if not verdict.certain:
                name = first.variable.name
                data = f"give {name} as NA in the data"
                if first.statement.bounds:
                    data = "write C(,)"
                self._doubt(
                    first,
                    "is censored data or a parameter with bounds",
                    f"{data} if it is censored data, or bound it with T(,) if it is a parameter",
                )

    def _of_bounds(self, plates: list[Plate]) -> Verdict:
        variable, bounds = plates[0].variable, plates[0].statement.bounds
        confiners = self.confiners_of(plates)
        if not plates[0].distribution.proper:
            return Verdict(False)
        if any(_is_rounding(plate) for plate in confiners):
            return Verdict(True)
        if bounds and bounds.kind == "C":
            named = variable in self._among_data | self._declared
            if not named and not _bounds_differ(plates) and self._is_read(plates):
                self.like_priors.append(plates[0])
            return Verdict(True)
        coded = bool(confiners) and not self._all_alike(confiners)
        differing = coded or _bounds_differ(plates)
        own_limits = coded or any(map(_limits_are_indexed, confiners or plates))
        if variable in self._declared:
            return Verdict(True)
        if variable in self._among_data:
            if own_limits or confiners or not self._is_read(plates):
                return Verdict(True)
            return Verdict(True, self._excludes_observed(plates[0]))
        random = any(self.is_random(*plate.params) for plate in plates)
        ordered = not coded and variable.name in self._names_in(map(_limits, confiners or plates))
        if self._is_read(plates):
            known = not any(self.is_random(plate.lower, plate.upper) for plate in plates)
            like_data = coded or (random and differing and known)
            return Verdict(like_data, not like_data)
        if random or (own_limits and not ordered):
            return Verdict(True)
        return Verdict(False, self._is_apart_from_data(plates[0]))

    def _excludes_observed(self, plate: Plate) -> bool:
        """A prior's bounds would hold for the variable's observed elements too."""
        seen = self.graph.tape.values[plate.variable.cells.ravel()]
        seen = seen[self.graph.tape.known[plate.variable.cells.ravel()]]
        lower, upper = plate.support()
        below = not isinstance(lower, Traced) and (seen < lower.max()).any()
        above = not isinstance(upper, Traced) and (seen > upper.min()).any()
        return bool(below or above)

    def _is_apart_from_data(self, plate: Plate) -> bool:
        """Whether the model has other data, and their distributions read nothing that this does."""
        others = [p for p in self.graph.plates if p.variable is not plate.variable]
        data = [
            p
            for p in others
            if _has_values(p) or (p.bounding in ("censored", "confined") and self._is_leaf(p))
        ]
        theirs = self._names_in((p, p.statement.distribution.arguments) for p in data)
        own = self._names_in([(plate, plate.statement.distribution.arguments)])
        return bool(data) and not own & theirs

    def _is_leaf(self, plate: Plate) -> bool:
        return self.is_random(*plate.params) and not self._is_read([plate])

    def _names_in(self, parts: Iterable[tuple[Plate, Iterable[Expression | None]]]) -> set[str]:
        return self.spellings.behind(
            name for plate, trees in parts for name in variables(trees) - plate.rows.counters.keys()
        )

    def _decide_functions(self) -> None:
        functions = (p for p in self.graph.plates if _is_function(p) or self._is_tested(p))
        for plates in _grouped(functions, lambda plate: plate.statement.span):
            random = [part for p in plates for part in p.where(self._has_unknown_parent(p))]
            self._set(filter(_is_function, plates), Meaning.RECORD)
            if not random:
                continue
            parents, count = self._stochastic_parents(plates), sum(p.count for p in random)
            unread = [v for v, own in parents.items() if not self._is_read(own, by_functions=False)]
            latents = [variable for variable in unread if variable.size >= count]
            if self._describes_data(plates[0]):
                verdict = Verdict(True)
            elif not self._all_alike(plates):
                verdict = Verdict(True, bool(unread) or not _is_function(plates[0]))
            elif latents and count > 1 and len(unread) == len(parents):
                verdict = Verdict(True)
            else:
                verdict = Verdict(False, not unread)
            self._set(random, Meaning.FUNCTION if verdict.is_data else Meaning.CONSTRAINT)
            self.latents.update(latents if verdict.is_data else ())
            if not verdict.certain:
                self._doubt(
                    random[0],
                    "is data or a constraint on the prior",
                    "if it is data, give the latent variable that it describes as NA in the data; "
                    "if not, bound the parameters with T(,)",
                )

    def _describes_data(self, plate: Plate) -> bool:
        call = plate.statement.distribution
        if _is_function(plate) and call.name != "dinterval":
            return True
        about = self._names_in([(plate, call.arguments[:1])])
        return any(variable.name in about for variable in self._among_data | self._declared)

    def _is_tested(self, plate: Plate) -> bool:
        """As in `one ~ dbern(step(b - a))`, the WinBUGS spelling of `dinterval`."""
        call = plate.statement.distribution
        single = call.name == "dbern" or (call.name == "dbin" and _is_one(plate.params[1]))
        return plate.observed and single and self.spellings.is_test(call.arguments[0])

    def _find_tricks(self) -> None:
        observed = self.plates(Meaning.OBSERVED)
        for plates in _grouped(observed, lambda p: (p.variable, p.statement.distribution.name)):
            if not plates[0].distribution.proper:
                self._set(plates, Meaning.TRICK)
            elif self._all_alike(plates):
                self._set(filter(self._is_written_by_hand, plates), Meaning.TRICK)

    def _is_written_by_hand(self, plate: Plate) -> bool:
        call, value = plate.statement.distribution, self.graph.tape.values[plate.heads[0]]
        if value not in _DUMMIES.get(call.name, ()):
            return False
        if call.name in ("dbin", "dnegbin") and not _is_one(plate.params[1]):
            return False
        if call.name == "dcat" and plate.params[0].shape[1] != 2:
            return False
        usual = _RATES if call.name in ("dpois", "dexp") else _REGRESSIONS
        forms = self.spellings.written_out(call.arguments[0])
        return any(isinstance(form, Call) and form.name not in usual for form in forms)

    def _doubt(self, plate: Plate, question: str, hint: str) -> None:
        message = f"{plate.variable.element(plate.heads[0])} {question}"
        self.doubts[Notice(message, plate.statement.span, hint=hint)] = plate

    def is_random(self, *values: Value | None) -> bool:
        """Whether any of them depends on something unknown."""
        leaves = cells_in(*(value.node for value in values if isinstance(value, Traced)))
        return not all(self.graph.tape.known[leaf.array].all() for leaf in leaves)

    def _has_unknown_parent(self, plate: Plate) -> np.ndarray:
        starts = self.graph.parents.starts
        return starts[plate.heads + 1] > starts[plate.heads]

    def _all_alike(self, plates: list[Plate]) -> bool:
        values = self.graph.tape.values[join(plate.cells for plate in plates)]
        return bool((values == values[0]).all())

    def _is_read(self, plates: list[Plate], by_functions: bool = True) -> bool:
        """Whether the distribution of another variable depends on some of these nodes of one."""
        variable, cells = plates[0].variable, join(plate.cells for plate in plates)
        if self._read_by_data[cells].any() and variable not in self._self_reading:
            return True
        readers = (
            plate.heads
            for plate in self.graph.plates
            if plate.variable is not variable
            and not (_is_function(plate) and _is_bare(plate.params[0]))
            and (by_functions or not (_is_function(plate) or self._is_tested(plate)))
        )
        return bool(self._above(join(readers))[cells].any())

    @cached_property
    def _read_by_data(self) -> np.ndarray:
        """One walk that settles most variables, however many there are."""
        return self._above(join(plate.heads for plate in self._plainly_observed))

    @cached_property
    def _plainly_observed(self) -> list[Plate]:
        observed = (plate for plate in self.graph.plates if plate.observed)
        return [p for p in observed if not _is_function(p) and not self._is_tested(p)]

    @cached_property
    def _self_reading(self) -> set[Variable]:
        return {plate.variable for plate in self._plainly_observed}

    def _above(self, heads: np.ndarray) -> np.ndarray:
        graph = self.graph
        return graph.ancestors(graph.parents_of(graph.tape.mask(heads)[: graph.size]))

    def _stochastic_parents(self, plates: list[Plate]) -> dict[Variable, list[Plate]]:
        graph, edges = self.graph, self.graph.parents
        unknown = [plate for plate in graph.plates if not plate.observed]
        stochastic = np.zeros(edges.size, bool)
        stochastic[join(plate.unknown_cells for plate in unknown)] = True
        between = edges.reach(join(plate.heads for plate in plates), stochastic)
        parents = np.zeros(edges.size, bool)
        parents[edges.heads[between.repeat(np.diff(edges.starts))]] = True
        found = {plate.variable for plate in unknown if parents[plate.unknown_cells].any()}
        groups = _grouped(unknown, lambda plate: plate.variable)
        return {own[0].variable: own for own in groups if own[0].variable in found}


def _grouped(plates: Iterable[Plate], key: Callable[[Plate], object]) -> Iterator[list[Plate]]:
    groups: dict[object, list[Plate]] = {}
    for plate in plates:
        groups.setdefault(key(plate), []).append(plate)
    yield from groups.values()


def _has_values(plate: Plate) -> bool:
    """Elements that the distribution itself fixes at zero are not data."""
    if plate.observed or plate.unknown.all() or plate.variable.given is None:
        return plate.observed
    free = np.broadcast_to(plate.distribution.free(*plate.params), plate.cells.shape)
    return bool((free & ~plate.unknown).any())


def _is_function(plate: Plate) -> bool:
    return isinstance(plate.distribution, Within)


def _is_rounding(plate: Plate) -> bool:
    return plate.statement.distribution.name == "dround"


def _is_bare(value: Value) -> bool:
    return isinstance(value, Traced) and value.node.op == "cell"


def _is_one(value: Value) -> bool:
    return not isinstance(value, Traced) and bool(np.all(value == 1))


def _limits(plate: Plate) -> tuple[Plate, tuple[Expression | None, ...]]:
    """The text of the bounds, or of an observed function's cut points."""
    bounds = plate.statement.bounds
    if bounds and not _is_function(plate):
        return plate, (bounds.lower, bounds.upper)
    return plate, plate.statement.distribution.arguments[1:]


def _limits_are_indexed(plate: Plate) -> bool:
    return bool(variables(_limits(plate)[1]) & plate.rows.counters.keys())


def _bounds_differ(plates: list[Plate]) -> bool:
    for side in ([p.lower for p in plates], [p.upper for p in plates]):
        known = [bound for bound in side if bound is not None and not isinstance(bound, Traced)]
        rows = [row for bound in known for row in (bound.min(0), bound.max(0))]
        if any(not np.array_equal(row, rows[0]) for row in rows):
            return True
    return False
