"""What new inputs replace in a model, and what each statement's reading of other cases is for."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from enum import Enum, auto

from bugs_cli.errors import Span
from bugs_cli.graph.dummies import head_reference, is_head
from bugs_cli.graph.graph import Graph
from bugs_cli.graph.rows import place
from bugs_cli.graph.variables import OBSERVED
from bugs_cli.inference.predict.axes import Axes, terms
from bugs_cli.inference.predict.dependence import definitions, grouped
from bugs_cli.language.names import may_overlap, names_of, operands, reach, variables
from bugs_cli.language.syntax import (
    Call,
    Equation,
    Expression,
    Logical,
    Loop,
    ModelText,
    Range,
    Reference,
    Stochastic,
    walk,
)

_CHOICES = ("dcat", "dmulti")  # whose weights are shares of whatever alternatives there are


class Purpose(Enum):
    """Why a statement reads across the cases: their mean, their number, or a particular one."""

    CONSTANT = auto()  # a constant of the fit, such as a centre or a scale
    TOTAL = auto()  # a total of unknown values, which is only reported
    INPUT = auto()  # the way by which the new values reach a prediction


class Replacement:
    """The `changed` data take new values, and bring new cases along the `replaced` kinds of axis.

    `kinds` are those, and the ones that keep their fitted cases but are given another size.
    """

    def __init__(
        self, graph: Graph, axes: Axes, changed: Collection[str], replaced: Collection[Hashable]
    ) -> None:
        self.axes, self.replaced, self._changed = axes, set(replaced), set(changed)
        self.statements, self._data = list(definitions(graph.model)), graph.builder.data
        self._join_spread_axes()
        self.parents = _parents(graph.model)
        self.children = grouped((p, name) for name, own in self.parents.items() for p in own)
        self._drawn = drawn = names_of(graph.model).stochastic

        observed = {name for name, v in graph.variables.items() if (v.roles == OBSERVED).any()}
        observed |= {name for name in drawn & self._changed if axes.kinds(name)}
        data = observed | self._data.keys()
        self.in_fit = reach(observed, self.parents)
        self.uncertain = reach(drawn - data, self.children, data)
        self.from_responses = reach(observed & self._changed, self.children, drawn)
        self._of_responses = {k for name in self._lowest(observed) for k in axes.kinds(name)}

        self.kinds = self.replaced | self._resized(observed)
        self.along = along = {name for name in axes.shapes if self.axes_of(name)}
        resized = {name for name in along if self.replaced.isdisjoint(axes.kinds(name))}
        fitted_to = (self._changed | resized) & self.in_fit
        self._fitted_kinds = {kind for name in fitted_to for kind in axes.kinds(name)}
        self.moving = self.kinds | self._of_responses | self._scattering()
        self.differing = reach(self._changed | along, self.children, drawn - along - self._changed)
        self.sizes = self._sizes({constant.name for constant in graph.model.constants})
        of_cases = {kind: self._of_cases(kind) for kind in self.kinds}
        self.of_cases = set[str]().union(*of_cases.values())
        self._returning = {kind: reach(own, self.parents) for kind, own in of_cases.items()}
        self._weights = {kind: reach(self._chosen_by(kind), self.parents) for kind in self.kinds}
        self.series, self.pairings = self._series(), self._pairings()

    def axes_of(self, name: str) -> list[int]:
        """Those of a variable's axes that run over the changed `kinds`."""
        return [axis for axis, kind in enumerate(self.axes.kinds(name)) if kind in self.kinds]

    def case_indices(self, reference: Reference) -> list[Expression | None]:
        indices = reference.indices
        return [indices[axis] if indices else None for axis in self.axes_of(reference.name)]

    def is_upper_level(self, kind: Hashable) -> bool:
        """Whether the kind runs over something other than the responses, such as their groups."""
        return kind not in self._of_responses

    def purpose(self, name: str, kind: Hashable, uncertain: bool, size: bool = False) -> Purpose:
        """Why the definition of `name` reads across the cases of this kind.

        `uncertain` says that unknown nodes enter what it reads, and `size` that it reads the number
        of cases.
        """
        returns = name in self._returning[kind]
        if kind not in self._fitted_kinds:  # such as a grid that is only there for predictions
            centres = returns and kind in self.replaced and not (uncertain or size)
            return Purpose.CONSTANT if centres else Purpose.INPUT
        if name not in self.in_fit:
            return Purpose.TOTAL if uncertain else Purpose.CONSTANT
        is_share = uncertain and name in self._weights[kind]
        return Purpose.CONSTANT if returns and not is_share else Purpose.INPUT

    def belongs_to_fitted_cases(self, name: str) -> bool:
        """Whether its draws are of cases that are gone, and so say nothing of the new ones."""
        return bool(self.replaced & self._fitted_kinds & {*self.axes.kinds(name)})

    def divides(self, size: str) -> bool:
        """Whether a size counts only some of the fitted cases, such as those of the first group."""
        if size not in self._changed or size not in self._data:
            return False
        lengths = (
            length
            for name in self.along
            for length, kind in zip(self.axes.shapes[name], self.axes.kinds(name), strict=True)
            if kind == self.sizes[size]
        )
        return self._data[size].array.max() < min(lengths, default=0)

    def labels_new_groups(self, name: str) -> bool:
        kinds = (self.axes.kind(axis) for label, _, axis in self.axes.labels if label == name)
        return any(kind in self.replaced and self.is_upper_level(kind) for kind in kinds)

    def positions(self, statement: Stochastic | Logical, loops: Iterable[Loop]) -> set[str]:
        """The counters of cases that a statement uses as numbers, as in a trend."""
        trees = operands(statement)[len(statement.target.indices or ()) :]
        used = {name for tree in trees for name in terms(tree)}
        return used & {loop.counter for loop in loops if self.axes.kind(loop.span) in self.kinds}

    def readers(self, start: set[Span], stops: Collection[str] = ()) -> set[Span]:
        """These statements and all that depend on them, other than the definitions of `stops`."""
        statements = [s for s, _ in self.statements if s.target.name not in stops]
        definers = grouped((statement.target.name, n) for n, statement in enumerate(statements))
        links = grouped(
            (statements[n].span, statement.span)
            for statement in statements
            for tree in operands(statement)
            for part in walk(tree)
            if isinstance(part, Reference)
            for n in definers.get(part.name, ())
            if may_overlap(part, statements[n].target)
        )
        return reach(start & {statement.span for statement in statements}, links)

    def _join_spread_axes(self) -> None:
        """Give an axis the kind of the loop that fills it, as i fills v in v[2 * i + k]."""
        axes = self.axes
        for statement, loops in self.statements:
            name, indices = statement.target.name, statement.target.indices or ()
            for loop in loops:
                spread = [k for k, each in enumerate(indices) if loop.counter in variables([each])]
                is_new = axes.kind(loop.span) in self.replaced
                if is_new and len(spread) == 1 and not axes.has_loop((name, spread[0])):
                    axes.join((name, spread[0]), loop.span)

    def _lowest(self, observed: set[str]) -> Iterator[str]:
        """The observed variables that have no other observed variable among their descendants."""
        for name in observed:
            if not observed & reach([name], self.children) - reach([name], self.parents):
                yield name

    def _resized(self, observed: set[str]) -> set[Hashable]:
        """The kinds of axis whose length depends on a scalar that has changed."""
        axes = self.axes
        scalars = {name for name in self._changed - observed if not axes.shapes.get(name)}
        lengths = {name for kind in self.replaced for name in axes.sizes(kind)}
        resizing = reach(scalars - lengths, self.children, self._drawn)
        every = {kind for name in axes.shapes for kind in axes.kinds(name)}
        return {kind for kind in every if axes.sizes(kind) & resizing}

    def _sizes(self, constants: set[str]) -> dict[str, Hashable]:
        """The names that count the new cases, and what they are computed from."""
        found: dict[str, Hashable] = {}
        computed = self.parents.keys() - self._drawn
        for kind in dict.fromkeys(k for name in self.axes.shapes for k in self.axes.kinds(name)):
            if kind in self.kinds:
                ends = (variables(self.axes.ends(kind)) | self.axes.sizes(kind)) - self.along
                own = reach(ends, self.parents, self.along) & self.differing
                own &= ends | computed | self._changed
                # Constants are worked out before the graph is, and so from the new inputs.
                inputs = own | {name for name in self.along if kind in self.axes.kinds(name)}
                others = (self.parents.keys() - constants) | self._changed
                own |= reach(inputs, self.children, others) - self.along
                found |= dict.fromkeys(own, kind)
        return found

    def _scattering(self) -> set[Hashable]:
        """The kinds of loop that define cases by way of an index, as in y[place[j]]."""
        return {
            self.axes.kind(loop.span)
            for statement, loops in self.statements
            for loop in loops
            if loop.counter in variables(self.case_indices(statement.target))
        }

    def _of_cases(self, kind: Hashable) -> set[str]:
        """The variables of single cases of this kind, or of their members, as in u[group[i]]."""
        pairs = ((self.axes.kind(up), self.axes.kind(low)) for _, low, up in self.axes.labels)
        members = grouped(
            (upper, lower)
            for upper, lower in pairs
            if self.is_upper_level(upper) or not self.is_upper_level(lower)
        )
        below, own = reach([kind], members), set()
        for statement, loops in self.statements:
            name = statement.target.name
            if below & {*self.axes.kinds(name), *(self.axes.kind(loop.span) for loop in loops)}:
                own.add(name)
        return own

    def _chosen_by(self, kind: Hashable) -> set[str]:
        return {
            name
            for statement, _ in self.statements
            if isinstance(statement, Stochastic) and statement.distribution.name in _CHOICES
            for weights in statement.distribution.arguments[:1]
            if kind in self.axes.of(weights)
            for name in variables([weights])
        }

    def _series(self) -> set[str]:
        """The variables in which a case reads its neighbours, as in x[i - 1] or x[1:i]."""
        found = set()
        for statement, loops in self.statements:
            counters, own = {loop.counter for loop in loops}, self.case_indices(statement.target)
            starts = {written(index.first) for index in own if isinstance(index, Range)}
            parts = (part for tree in operands(statement) for part in walk(tree))
            for reference in (part for part in parts if isinstance(part, Reference)):
                for index in self.case_indices(reference):
                    moves = counters.intersection(terms(index))
                    shifted = isinstance(index, Range) and starts - {written(index.first)}
                    if shifted or (moves and written(index) not in {*map(written, own), *counters}):
                        found.add(statement.target.name)
        return found

    def _pairings(self) -> set[str]:
        """The tables over pairs of cases that have no entry for a new case and a fitted one."""
        tables = {name for name in self.along if len(self.axes_of(name)) > 1}
        roots = tables - (self.parents.keys() - self._drawn)
        roots |= {s.target.name for s, loops in self.statements if not self._is_free(s, loops)}
        return reach(roots & tables, self.children, self.parents.keys() - tables)

    def _is_free(self, statement: Stochastic | Logical, loops: Sequence[Loop]) -> bool:
        """Whether it defines every pair alike, from the values of the two and not their places."""
        counters = {loop.counter for loop in loops}
        indices = [written(index) for index in self.case_indices(statement.target)]
        return (
            len(counters.intersection(indices)) == len(indices)
            and not variables(loop.values for loop in loops) & counters
            and not self.positions(statement, loops)
        )


def defined_by(statement: Stochastic | Logical | Equation) -> str:
    if isinstance(statement, Equation):
        return head_reference(statement.head).name
    return statement.target.name


def _parents(model: ModelText) -> dict[str, set[str]]:
    """The names that each variable reads, in its loops' bounds, constants and equations too."""
    found = {constant.name: variables([constant.value]) for constant in model.constants}
    for statement, loops in place(model.data_block + model.body):
        trees = [*operands(statement), *(loop.values for loop in loops)]
        calls = (part for tree in trees for part in walk(tree) if isinstance(part, Call))
        read = variables(trees) | {head_reference(call).name for call in calls if is_head(call)}
        read -= {loop.counter for loop in loops}
        found.setdefault(defined_by(statement), set()).update(read)
    return found


def written(index: Expression | None) -> str:
    """The text of an index, without spaces."""
    return "".join(index.span.text.split()) if index else ""
