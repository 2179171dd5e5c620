"""A fitted model rebuilt for new inputs: new cases, under the same parameters."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace

import numpy as np

from bugs_cli.errors import BugsError, Notice, nearest
from bugs_cli.files.values import Given, Values
from bugs_cli.graph.freeing import blanked
from bugs_cli.graph.graph import Graph
from bugs_cli.graph.meanings.assign import Meaning
from bugs_cli.graph.meanings.usage import is_rounding
from bugs_cli.graph.variables import shape_words
from bugs_cli.inference.predict import scenarios
from bugs_cli.inference.predict.axes import Axes
from bugs_cli.inference.predict.fitted_summaries import ModelRewriter
from bugs_cli.inference.predict.scenarios import Scenario
from bugs_cli.inputs.constants import Overrides, check_overrides, settle
from bugs_cli.language.editing import Change, edited
from bugs_cli.language.names import names_of
from bugs_cli.language.syntax import (
    Logical,
    Loop,
    ModelText,
    Number,
    Range,
    Reference,
    Statement,
    Stochastic,
)
from bugs_cli.library.standard import Library


class _NewAxes:
    """The kinds of axis along which the new inputs replace the fitted ones, and their lengths."""

    def __init__(self, graph: Graph, new: Values, responses: Collection[str]) -> None:
        self.axes = Axes(graph)
        self.shapes = self.axes.shapes
        self._of_responses = [(n, k) for n in responses for k in range(len(self.shapes[n]))]
        chosen = [
            ((name, axis), (self.shapes[name][axis], given.array.shape[axis]))
            for name, given in new.items()
            if _differs(given, graph.builder.data[name])
            for axis in self._replaced_axes(name, given.array.shape)
        ]
        self.lengths: dict[Hashable, tuple[int, int]] = {}  # fitted and new
        for axis, lengths in chosen:
            self.lengths.setdefault(self.axes.kind(axis), lengths)

    def _replaced_axes(self, name: str, shape: tuple[int, ...]) -> list[int]:
        old, axes = self.shapes[name], self.axes
        every = range(len(old))
        resized = [axis for axis in every if old[axis] != shape[axis]]

        def of_cases(axis: int) -> bool:
            return axes.kind((name, axis)) in map(axes.kind, self._of_responses)

        for axis in resized or every[:1]:
            # Nothing ties it to a response, as in y ~ dmnorm(X %*% b, P), so only its length can.
            if not axes.has_loop((name, axis)) and not of_cases(axis):
                for other, its in self._of_responses:
                    if self.shapes[other][its] == old[axis]:
                        axes.join((name, axis), (other, its))
        return resized or [*filter(of_cases, every), *every][:1]

    def replaces(self, name: str) -> bool:
        """Whether the variable has an axis along which the cases are replaced."""
        return any(kind in self.lengths for kind in self.axes.kinds(name))

    def shape(self, name: str) -> tuple[int, ...]:
        """The variable's shape for the new cases."""
        ends = (self.lengths.get(kind, (0, 0)) for kind in self.axes.kinds(name))
        pairs = zip(self.shapes[name], ends, strict=True)
        return tuple(max(size + new - old, 0) for size, (old, new) in pairs)

    def with_ranges(self, statement: Statement, _: tuple[Loop, ...]) -> Statement:
        """Write out the ranges of a target that has no indices.

        Without them, the left side of mu <- X %*% b would be a scalar for a single new case.
        """
        if not isinstance(statement, Logical | Stochastic) or any(statement.target.indices or ()):
            return statement
        name, span = statement.target.name, statement.target.span
        if name not in self.shapes or not self.replaces(name) or 1 not in self.shape(name):
            return statement
        ranges = tuple(Range(Number(1, span), Number(n, span), span) for n in self.shape(name))
        return statement._replace(target=Reference(name, ranges, span))

    def note_counts(self, given: Values, data: Values) -> None:
        """A scalar that goes from the old length to the new one counts the cases."""
        for name in given.keys() & data.keys():
            before, after = given[name].array, data[name].array
            for kind, (old, new) in self.lengths.items():
                if before.size == after.size == 1 and old == before.item() != after.item() == new:
                    self.axes.count(name, kind)


def _differs(first: Given, second: Given | None) -> bool:
    return second is None or not np.array_equal(first.array, second.array, equal_nan=True)


def predicted(
    graph: Graph,
    given: Values,
    new: Values,
    overrides: Mapping[str, str],
    redraw: Collection[str] = (),
) -> Scenario:
    """The scenario in which `new` replaces some of `given`, the fitted data.

    The `overrides` are values as --set gives them.
    """
    notices: list[Notice] = []
    check_overrides(overrides, graph.model, names_of(graph.model))
    new = _checked_inputs(graph, given, new, notices)
    responses = scenarios.responses(graph)
    new_axes = _NewAxes(graph, new, responses)
    data = given | new
    scalars = {name: float(value.array) for name, value in new.items() if not value.array.ndim}
    resized, unchanged = _sizes(new_axes, given, {*new, *overrides})
    if resized:
        sizes = ", ".join(f"{name} = {size}" for name, size in resized.items())
        notices.append(Notice(f"the new inputs give {sizes}", severity="note"))

    lacking = [name for name in given if name not in new and new_axes.replaces(name)]
    observed = scenarios.observed(graph)
    for name in dict.fromkeys([*lacking, *observed]):
        shape = new_axes.shape(name)
        if name in new or (name not in responses and shape == new_axes.shapes[name]):
            continue
        same = blanked(graph, [name], Meaning.CONSTRAINT) if name in responses else {}
        if shape == new_axes.shapes[name] and same:
            data |= same
        else:
            data[name] = Given(np.full(shape, np.nan), "the new inputs")
    if kept := [name for name in lacking if data[name] is given[name]]:
        message = f"not among the new inputs, and so as in the fitted data: {', '.join(kept)}"
        notices.append(Notice(message, severity="note"))

    replaced = [name for name in observed if data.get(name) is not given.get(name)]
    model = edited(scenarios.without_observations(graph, graph.model, replaced), _uncensored(graph))
    data = _with_constants(model, graph.library, given, data, {**scalars, **resized, **overrides})
    new_axes.note_counts(given, data)
    stated = [
        name for name in (*new, *resized, *overrides) if _differs(data[name], given.get(name))
    ]
    rewriter = ModelRewriter(
        graph, model, {*stated, *lacking, *responses}, new_axes.axes, new_axes.lengths
    )
    model = edited(rewriter.rewrite(), new_axes.with_ranges)
    data |= rewriter.record.copies.data

    notes = [
        f"{name} is still {size:g}, as for the earlier inputs; the new ones or --set can change it"
        for name, size in unchanged.items()
    ]
    rebuilt = scenarios.rebuild(model, graph.library, data, *notes)
    notices += map(Notice, notes)
    if supplied := [name for name in responses if name in new and name in rebuilt.variables]:
        blank = scenarios.unobserved(rebuilt, supplied, set())
        rebuilt, notices = blank.graph, notices + blank.notices
        message = (
            f"{', '.join(supplied)} is predicted, so its values in the new inputs are not used"
        )
        notices.append(Notice(message, severity="note"))

    latent = [name for name in graph.unobserved() if name not in responses]
    latent = [name for name in latent if rewriter.cases.belongs_to_fitted_cases(name)]
    if afresh := [name for name in latent if name in rebuilt.unobserved()]:
        notices.append(
            Notice(f"drawn anew for the new cases: {', '.join(afresh)}", severity="note")
        )
    notices += rewriter.notices() + scenarios.cautions(graph, responses)
    responses = [name for name in responses if name in rebuilt.builder.definers]
    fresh = {*responses, *latent, *scenarios.drawn_again(graph, redraw)}
    refusals = tuple(rewriter.record.doubts.items())
    return Scenario(rebuilt, responses, fresh, list(dict.fromkeys(notices)), refusals)


def _with_constants(
    model: ModelText, library: Library, given: Values, data: Values, changes: Overrides
) -> Values:
    """The data with the model's constants worked out again, except those that the fit overrode."""
    constants = {constant.name for constant in model.constants}
    others = {name: value for name, value in given.items() if name not in constants}
    held: dict[str, str | float] = {}
    for constant in model.constants:
        fitted = given[constant.name].array.item()
        if settle(model, library, others, held)[constant.name].array.item() != fitted:
            held[constant.name] = fitted
    data = {name: value for name, value in data.items() if name not in constants}
    return settle(model, library, data, {**held, **changes})


def _checked_inputs(graph: Graph, given: Values, new: Values, notices: list[Notice]) -> Values:
    """Those of the new values that replace data, each with as many axes as the model gives it."""
    used, found = names_of(graph.model).used, {}
    for name, value in new.items():
        if name not in used:
            guess = nearest(name, given)
            hint = f"did you mean {guess}?" if guess else ""
            notices.append(Notice(f"the model does not use {name} from the new inputs", hint=hint))
            continue
        if name not in given:
            message = f"{name} is among the new inputs, but it was not in the fitted data"
            raise BugsError(message, value.span, hint="give a node a value with --fix")
        old = graph.variables[name].shape if name in graph.variables else given[name].array.shape
        array = value.array
        if array.ndim != len(old) and array.size == 1:
            array = array.reshape((1,) * len(old))
        if array.ndim != len(old):
            message = (
                f"{name} is {shape_words(array.shape)} in {value.origin}, but it was "
                f"{shape_words(old)} in the fitted data"
            )
            raise BugsError(message, value.span)
        found[name] = replace(value, array=array)
    if new and not found:
        message = "the new inputs give no variable of the model a value"
        raise BugsError(message, hint=f"the fitted data are {', '.join(given)}")
    return found


def _sizes(
    new_axes: _NewAxes, given: Values, stated: Collection[str]
) -> tuple[dict[str, int], dict[str, float]]:
    """The scalars that follow the new lengths, and those, such as a group's size, that cannot."""
    resized, unchanged = {}, {}
    for kind, (old, new) in new_axes.lengths.items():
        for name in sorted(new_axes.axes.sizes(kind) & given.keys() - set(stated)):
            value = given[name].array
            if value.size == 1 and old != new:
                if value.item() == old:
                    resized[name] = new
                else:
                    unchanged[name] = value.item()
    return resized, unchanged


def _uncensored(graph: Graph) -> Change:
    """An edit that drops the censoring indicators, since new cases have no censoring times."""
    meanings, read = graph.meanings, names_of(graph.model).read
    usage, functions = meanings.usage, graph.builder.observed_functions
    censoring = {
        plate.variable.name
        for plate in meanings.plates(Meaning.RECORD, among=functions)
        if usage.describes(plate, usage.among_data)
        or not (usage.is_ordinal(plate) or is_rounding(plate))
    } - read

    def change(statement: Statement, _: tuple[Loop, ...]) -> Statement | None:
        dropped = isinstance(statement, Stochastic) and statement.target.name in censoring
        return None if dropped else statement

    return change
