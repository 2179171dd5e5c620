"""The rules that tell data from conditions on the prior, as the tables of docs/meanings.md do."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bugs_cli.graph.meanings.usage import (
    Usage,
    is_function,
    is_rounding,
    limits_are_indexed,
    limits_of,
)
from bugs_cli.graph.plates import Plate, is_constant
from bugs_cli.graph.variables import Variable
from bugs_cli.jit.traced import Traced
from bugs_cli.language.syntax import Call

# The values at which a distribution's density is the simplest function of its first parameter.
_USUAL_DUMMIES = {("dpois", 0), ("dbern", 1), ("dbin", 1)}
_RARE_DUMMIES = {
    *((name, 0) for name in ("dexp", "dgeom", "dnegbin", "dbern", "dbin")),
    *(("dcat", category) for category in (1, 2)),
}
_CHANCES = {"ilogit", "phi", "icloglog", "inverse logit", "inverse probit", "inverse cloglog"}
_RATES = {"exp", "inverse log"}


class Verdict(NamedTuple):
    is_data: bool
    certain: bool = True
    latents: tuple[Variable, ...] = ()  # with a node for each datum that is a function of them


def on_bounds(usage: Usage, plates: list[Plate]) -> Verdict:
    """For the unknown nodes of one statement that I(,), C(,) or an observed function bounds."""
    first, confiners = plates[0], usage.confiners_of(plates)
    variable, says_censored = first.variable, written_with_c(first)
    if not first.distribution.proper:
        return Verdict(False)
    if variable in usage.declared or any(map(is_rounding, confiners)):
        return Verdict(True)
    coded = bool(confiners) and not usage.all_alike(confiners)
    own_limits = coded or any(map(limits_are_indexed, confiners or plates))
    read = usage.is_read(plates)
    if variable in usage.among_data:
        plain = says_censored or own_limits or bool(confiners) or not read
        return Verdict(True, plain or _excludes_observed(usage, first))
    random, differing = any(usage.is_random(*p.params) for p in plates), _bounds_differ(plates)
    if says_censored:
        return Verdict(differing or not read)
    if read:
        known = not any(usage.is_random(plate.lower, plate.upper) for plate in plates)
        like_data = coded or (random and differing and known)
        return Verdict(like_data, not like_data)
    ordered = any(variable.name in usage.names_in(p, limits_of(p)) for p in confiners or plates)
    if random or coded or (own_limits and not ordered) or _starts_a_series(usage, variable):
        return Verdict(True)
    return Verdict(False, _is_apart_from_data(usage, first))


def written_with_c(plate: Plate) -> bool:
    return plate.statement.bounds is not None and plate.statement.bounds.kind == "C"


def _starts_a_series(usage: Usage, variable: Variable) -> bool:
    """The first value of a censored series has a statement of its own, with fixed parameters."""
    bounded = (p for p in usage.graph.plates if p.variable is variable and p.is_censored)
    return any(usage.is_random(*p.params) and not usage.is_read([p]) for p in bounded)


def _bounds_differ(plates: list[Plate]) -> bool:
    for side in ([p.lower for p in plates], [p.upper for p in plates]):
        known = [bound for bound in side if bound is not None and not isinstance(bound, Traced)]
        rows = [row for bound in known for row in (bound.min(0), bound.max(0))]
        if any(not np.array_equal(row, rows[0]) for row in rows):
            return True
    return False


def _excludes_observed(usage: Usage, plate: Plate) -> bool:
    """A prior's bounds would hold for the variable's observed elements too."""
    arena, cells = usage.graph.arena, plate.variable.cells.ravel()
    seen, (lower, upper) = arena.values[cells[arena.known[cells]]], plate.support()
    below = not isinstance(lower, Traced) and (seen < lower.max()).any()
    above = not isinstance(upper, Traced) and (seen > upper.min()).any()
    return bool(below or above)


def _is_apart_from_data(usage: Usage, plate: Plate) -> bool:
    """Whether the model has other data, and their distributions read nothing that this does."""
    others = (p for p in usage.graph.plates if p.is_censored and p.variable is not plate.variable)
    censored = [p for p in others if usage.is_random(*p.params) and not usage.is_read([p])]
    own, *theirs = (
        usage.names_in(p, p.statement.distribution.arguments)
        for p in (plate, *usage.valued, *censored)
    )
    return bool(theirs) and not any(own & names for names in theirs)


def on_function(usage: Usage, plates: list[Plate]) -> Verdict:
    """For the nodes of one statement that are observed functions of a formula."""
    first, count = plates[0], sum(plate.count for plate in plates)
    parents = usage.stochastic_parents(plates)
    unread = [own[0].variable for own in parents if not usage.is_read(own, by_functions=False)]
    latents = tuple(variable for variable in unread if variable.size >= count)
    measures = is_function(first) and first.statement.distribution.name != "dinterval"
    if measures or usage.describes(first, usage.among_data | usage.declared):
        return Verdict(True, True, latents)
    if not usage.all_alike(plates):
        return Verdict(True, bool(unread) or not is_function(first), latents)
    if latents and count > 1 and len(unread) == len(parents):
        return Verdict(True, True, latents)
    return Verdict(False, not unread)


def is_written_by_hand(usage: Usage, plate: Plate) -> bool:
    """For observed nodes that all have one value: whether that is only there to add a density."""
    call = plate.statement.distribution
    dummy = call.name, usage.graph.arena.values[plate.heads[0]]
    if dummy not in _USUAL_DUMMIES:
        if dummy not in _RARE_DUMMIES or not usage.inputs_in(plate, call.arguments[:1]):
            return False
        if call.name == "dcat" and plate.params[0].shape[1] != 2:
            return False
    if call.name in ("dbin", "dnegbin") and not is_constant(plate.params[1], 1):
        return False
    links = _RATES if call.name in ("dpois", "dexp") else _CHANCES
    forms = usage.spellings.written_out(call.arguments[0])
    return any(isinstance(form, Call) and form.name not in links for form in forms)
