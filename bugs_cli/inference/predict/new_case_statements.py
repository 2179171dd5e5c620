"""A statement rewritten so that each new case is treated as a fitted one with its values would be.

A case reads its own row, and the rows that lie at some distance from it, in the new inputs. What it
reads across the cases, such as their mean, their number or the first of them, comes from copies of
the fitted variables. This follows from the indices and axes, whatever the functions are.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator
from typing import Any, NamedTuple

from bugs_cli.inference.predict.axes import terms
from bugs_cli.inference.predict.fitted_copies import nested, rebuilt
from bugs_cli.inference.predict.replacement import Purpose, Replacement, defined_by, written
from bugs_cli.inference.predict.rewrite_record import RewriteRecord
from bugs_cli.language.names import outer_references, variables
from bugs_cli.language.syntax import (
    Call,
    Expression,
    Logical,
    Loop,
    Range,
    Reference,
    Statement,
    Stochastic,
    walk,
)
from bugs_cli.library.functions.special_forms import ARGUMENTS

AS_DATA = "make that summary a number in the data, which --set or the new inputs can replace"


class _Context(NamedTuple):
    """The context of a part of an expression, which decides whose values the part reads.

    True means the fitted cases, False means the new ones, and None means that it is not yet
    decided.
    """

    whole: bool | None  # which cases a whole axis, as in x[], runs over
    across: bool | None = None  # which cases a reading across them, such as x[1], refers to
    sizes: bool | None = None  # which cases a size, such as N, counts
    summary: Expression | None = None  # the outermost call around it that takes an axis away


class StatementRewriter:
    """Rewrites one statement.

    For a copy of the statement, `fitted_axes` are the axes of its target that run over the fitted
    cases.
    """

    def __init__(
        self,
        cases: Replacement,
        record: RewriteRecord,
        statement: Statement,
        loops: tuple[Loop, ...],
        fitted_axes: Collection[int] = (),
    ) -> None:
        self.cases, self.axes, self.record = cases, cases.axes, record
        self.statement, self.loops, self.copies = statement, loops, record.copies
        self.kinds = {loop.counter: self.axes.kind(loop.span) for loop in loops}
        self.name = "" if isinstance(statement, Loop) else defined_by(statement)
        self.positions: set[str] = set()
        self.whole: bool | None = None
        self.own: dict[str, bool] = {}  # the target's indices of cases, and whether they are fitted
        self.fitted_counters: set[str] = set()
        if isinstance(statement, Stochastic | Logical):
            self.positions = self.cases.positions(statement, loops)
            self._note_target(statement.target, fitted_axes)

    def _note_target(self, target: Reference, fitted_axes: Collection[int]) -> None:
        cases = self.cases
        for axis, index in zip(cases.axes_of(target.name), cases.case_indices(target), strict=True):
            self.own[written(index)] = fitted = axis in fitted_axes
            if fitted:
                self.fitted_counters |= variables([index]) & self.kinds.keys()
            if index is None or self.axes.of(index):
                self.whole = fitted
            elif target.name in cases.in_fit and self._moves_with_a_size(index):
                why = (
                    f"{target.span.text} is no longer the element that it was in the fit, so the "
                    f"fitted values of {target.name} would change"
                )
                self.record.doubt(target.name, target.span, why)
        if self.whole is None and not cases.moving.isdisjoint(self.axes.of(target)):
            self.whole = False

    def _moves_with_a_size(self, index: Expression) -> bool:
        """Whether the index follows a number of groups that grows, as G does in u[G]."""
        kinds = (self.cases.sizes[name] for name in variables([index]) & self.cases.sizes.keys())
        return any(k not in self.cases.replaced and self.cases.is_upper_level(k) for k in kinds)

    def loop(self, loop: Loop) -> Loop:
        if loop.counter in self.fitted_counters:
            values = self._expression(loop.values, _Context(True, True, True))
        elif self.axes.kind(loop.span) in self.cases.kinds:
            return loop
        else:
            values = self._expression(loop.values, _Context(None, True, True))
        return loop._replace(values=values)

    def rewritten(self) -> Statement:
        statement = self.statement
        assert not isinstance(statement, Loop)
        ordered = {self.kinds[counter] for counter in self.positions}
        if self.name in self.cases.series or self._is_of_one_case():
            ordered.update(self.axes.kinds(self.name))
        if ordered & self.cases.replaced:
            self.record.in_order[self.name] = None
        if not isinstance(statement, Stochastic):
            return statement._replace(value=self._expression(statement.value, _Context(self.whole)))

        def new(tree: Any) -> Any:
            return tree and self._expression(tree, _Context(False))

        call, bounds = statement.distribution, statement.bounds
        if bounds:
            bounds = bounds._replace(lower=new(bounds.lower), upper=new(bounds.upper))
        call = call._replace(arguments=tuple(map(new, call.arguments)))
        return statement._replace(distribution=call, bounds=bounds)

    def copied(self, name: str) -> Statement:
        statement = self.rewritten()
        assert isinstance(statement, Logical)
        indices = statement.target.indices and tuple(
            self.copies.expression(index, self.kinds) if self.own.get(written(index)) else index
            for index in statement.target.indices
        )
        target = Reference(name, indices, statement.target.span)
        return nested(statement._replace(target=target), list(map(self.loop, self.loops)))

    def _expression(self, tree: Expression, at: _Context) -> Expression:
        contexts, names = {id(tree): at}, {}
        for part in walk(tree):  # operators before their operands
            at = contexts[id(part)]
            if isinstance(part, Reference) and part.name not in self.kinds:
                names[id(part)], inside = self._reference(part, at)
                contexts |= zip(map(id, part.indices or ()), inside, strict=False)
            elif isinstance(part, Range):
                at = at._replace(sizes=at.whole) if self._changed_kinds(part) else at
                contexts |= dict.fromkeys(map(id, part[:2]), at)
            elif isinstance(part, Call):
                contexts |= zip(map(id, part.arguments), self._arguments(part, at), strict=True)

        def change(part: Expression, built: Any) -> Expression:
            if isinstance(part, Call) and self._is_own_rank(part):
                return self._ranked_among_fitted(part, built)
            return built._replace(name=names[id(part)]) if id(part) in names else built

        return rebuilt(tree, change)

    def _changed_kinds(self, part: Expression) -> set[Hashable]:
        return self.cases.kinds.intersection(self.axes.of(part))

    def _arguments(self, call: Call, at: _Context) -> Iterator[_Context]:
        carried = self._changed_kinds(call)
        if call.name in ARGUMENTS.keys() - {"cut"}:
            at, carried = at._replace(whole=bool(at.whole)), self.cases.kinds
        reorders = self.axes.rearranges(call) and any(map(self._changed_kinds, call.arguments))
        if reorders and carried and at.whole is False:
            self._doubt_order(call)
        summary = at._replace(whole=None, summary=at.summary or call)
        rank = sum(map(bool, self.axes.of(call)))
        reduces = any(len(self.axes.of(argument)) > rank for argument in call.arguments)
        if reduces and self._reads_a_pairing(call):
            summary = summary._replace(across=False)
        for number, argument in enumerate(call.arguments):
            axes = set(filter(None, self.axes.of(argument)))
            if (call.name, number) == ("rep", 1) and carried:
                yield at._replace(across=at.whole, sizes=at.whole)
            elif call.name in ARGUMENTS or axes & carried or axes <= set(self.axes.of(call)):
                yield at
            else:
                yield summary

    def _reads_a_pairing(self, call: Call) -> bool:
        """Whether it runs along one case's row of a table of pairs, such as its neighbours."""
        return any(
            isinstance(part, Reference)
            and part.name in self.cases.pairings
            and self.kinds.keys() & variables(self.cases.case_indices(part))
            for part in walk(call)
        )

    def _reference(self, part: Reference, at: _Context) -> tuple[str, list[_Context]]:
        """The name of the variable to read, and the contexts of its indices."""
        name, kinds = part.name, self.axes.kinds(part.name)
        indices = part.indices or (None,) * len(kinds)
        inside = [at] * len(indices)
        along = self.cases.axes_of(name)
        fitted = {k for k in along if self._reads_fitted(part, indices[k], kinds[k], at)}
        if name in self.cases.pairings and len(fitted) < len(along):
            fitted.clear()
        for axis in along:
            across = True if axis in fitted else at.across
            inside[axis] = _Context(axis in fitted, across, axis in fitted, at.summary)
        if name in self.cases.sizes:
            keep = self._keeps_size(name, at)
        else:
            keep = bool(fitted) if along else self._is_summary_of_same_cases(part, at)
        if not keep or name not in self.cases.differing:
            return name, inside
        self._note_kept(part, at)
        whole = len(fitted) == len(along)
        return self.copies.name(name) if whole else self.record.table(name, fitted), inside

    def _reads_fitted(
        self, part: Reference, index: Expression | None, kind: Hashable, at: _Context
    ) -> bool:
        if counters := self._followed(index, kind):
            return counters <= self.fitted_counters
        if index is None or self.axes.of(index):
            if at.whole is not None:
                return at.whole
        elif written(index) in self.own and not at.summary:
            return self.own[written(index)]
        if kind in self.cases.replaced and self._ends_a_series(part, at):
            return False
        if at.across is not None:
            return at.across
        return self._is_constant(kind, bool(variables([at.summary or part]) & self.cases.uncertain))

    def _ends_a_series(self, part: Reference, at: _Context) -> bool:
        """Whether a case outside the loop reads its neighbours, as in d[1] <- x[2] - x[1]."""
        neighbour = part.name == self.name or (self.name in self.cases.series and not at.summary)
        return neighbour and self._is_of_one_case()

    def _is_of_one_case(self) -> bool:
        """Whether the statement defines a single case, outside any loop over the cases."""
        looped = self.cases.kinds & {*self.kinds.values()}
        return bool(self.own) and self.whole is None and not looped

    def _followed(self, index: Expression | None, kind: Hashable) -> set[str]:
        """The counters by which an index moves from case to case, as in i - 1, 1:i or mother[i]."""
        within = variables([index]) & self.kinds.keys()
        if not within or self.cases.is_upper_level(kind):
            return within
        found = within.intersection(terms(index))
        for part in outer_references(index):
            if self.cases.moving & {*self.axes.kinds(part.name)}:
                found |= variables(part.indices or ()) & within
        return found

    def _is_constant(self, kind: Hashable, uncertain: bool, size: bool = False) -> bool:
        purpose = self.cases.purpose(self.name, kind, uncertain, size)
        if purpose is Purpose.TOTAL:
            self.record.totals.add(self.statement.span)
        return purpose is Purpose.CONSTANT

    def _keeps_size(self, name: str, at: _Context) -> bool:
        kind = self.cases.sizes[name]
        if at.sizes is not None:
            return at.sizes
        if self.positions and self.cases.divides(name):  # as in step(i - Na)
            return False
        return self._is_constant(kind, self.statement.span in self.record.totals, size=True)

    def _is_summary_of_same_cases(self, part: Reference, at: _Context) -> bool:
        """Whether a summary reads data, such as responses, that change but keep their cases."""
        if not at.summary or not self.axes.of(part) or at.across is False:
            return False
        if variables([at.summary]) & self.cases.uncertain:
            return False
        indices = [
            index
            for each in walk(at.summary)
            if isinstance(each, Reference) and each.name in self.cases.differing
            for index in each.indices or ()
        ]
        # A total of one case's responses, such as a number of trials, is part of its design.
        cases = self.cases.kinds if part.name in self.cases.from_responses else self.cases.moving
        counters = {counter for counter, kind in self.kinds.items() if kind in cases}
        moving = [index for index in indices if isinstance(index, Range | Call)]
        return not variables(moving) & self.kinds.keys() and not variables(indices) & counters

    def _note_kept(self, part: Reference, at: _Context) -> None:
        record, summary = self.record, at.summary
        if not (self.fitted_counters or at.sizes):
            record.kept[(summary or part).span.text] = None
        record.constants.add(self.statement.span)
        if summary and not self._is_own_rank(summary) and self.cases.axes_of(part.name):
            kinds = self.axes.kinds(part.name)
            if any(self.kinds.get(counter) in kinds for counter in terms(summary)):
                self._doubt_order(summary)
        if summary and self.cases.labels_new_groups(part.name):
            why = (
                f"{summary.span.text} might be over the new cases, or over the fitted ones, "
                "whose groups the new inputs replace"
            )
            record.doubt(self.name, summary.span, why, AS_DATA)

    def _doubt_order(self, call: Expression) -> None:
        why = (
            f"{call.span.text} gives each case a value that depends on its place among the others, "
            "which might be the new cases or the fitted ones"
        )
        hint = "give it as data, or write rank(x[], i) to rank a new value among the fitted ones"
        self.record.doubt(self.name, call.span, why, hint)

    def _is_own_rank(self, call: Expression) -> bool:
        if not isinstance(call, Call) or (call.name, len(call.arguments)) != ("rank", 2):
            return False
        vector, index = call.arguments
        kinds = {self.kinds.get(name) for name in terms(index)}
        return isinstance(vector, Reference) and bool(self._changed_kinds(vector) & kinds)

    def _ranked_among_fitted(self, call: Call, built: Call) -> Expression:
        """Rewrite rank(x[], i) as the number of fitted x[] that are at most the new x[i]."""
        (vector, index), fitted = call.arguments, built.arguments[0]
        assert isinstance(vector, Reference) and isinstance(fitted, Reference)
        if fitted.name == vector.name:
            return built
        indices = [
            index if own is None or self.axes.of(own) else own for own in vector.indices or [None]
        ]
        at_most = Call("<=", (fitted, vector._replace(indices=tuple(indices))), call.span)
        return Call("sum", (at_most,), call.span)
