"""The densities whose maxima are the posterior mode and the maximum likelihood estimate."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bugs_cli.errors import BugsError, Notice
from bugs_cli.graph.meanings.assign import DATA, Meaning
from bugs_cli.graph.meanings.likelihood import case_terms, obstacle
from bugs_cli.graph.plates import Plate
from bugs_cli.graph.terms import Term, domain_terms
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.definitions import Definitions
from bugs_cli.posterior.factors import Factors, rows_of, written_out
from bugs_cli.sampling.engine import Engine


def without_missing_elements(engine: Engine) -> tuple[Factors, list[Plate]]:
    """The posterior and its unknowns, less the NAs of vectors that no data depend on.

    A missing scalar is integrated out in the same way, since it needs no sampler.
    """
    read = _read(engine)
    idle = [
        part
        for plate in _continuous(engine, Meaning.PARTLY_OBSERVED)
        if not obstacle(engine.graph.meanings, plate)
        for part in plate.where(~read[plate.unknown_cells].any(1))
    ]
    gone = engine.arena.mask(*(plate.heads for plate in idle))
    plates = [part for plate in engine.roles.free for part in plate.where(~gone[plate.heads])]
    return _replaced(engine, engine.factors.terms, idle), plates


def likelihood_of(engine: Engine) -> Factors:
    """The terms of the data, with those of the discrete unknowns, which are to be summed out."""
    meanings = engine.graph.meanings
    terms = [
        term
        for term in engine.factors.terms
        if meanings.of(term.plate) in (*DATA, Meaning.RECORD, Meaning.CONSTRAINT)
        or (term.plate.distribution.discrete and term.plate not in engine.roles.integrated)
    ]
    unknown = _continuous(engine, Meaning.PARTLY_OBSERVED, Meaning.CENSORED)
    return _replaced(engine, terms, [plate for plate in unknown if not obstacle(meanings, plate)])


def why_no_likelihood(engine: Engine) -> Notice | None:
    meanings = engine.graph.meanings
    for doubt in meanings.doubts:
        return replace(doubt, message=f"the model does not tell whether {doubt.message}")
    for plate in _continuous(engine, Meaning.PARTLY_OBSERVED, Meaning.CENSORED):
        if why := obstacle(meanings, plate):
            return Notice(f"{plate.first_node} {why}", plate.statement.span)
    return None


def require_likelihood(engine: Engine) -> None:
    """Refuse a likelihood that is an integral over unknown data.

    To maximise over such data instead would bias the estimates.
    """
    failure = "the likelihood cannot be maximised, because"
    if why := why_no_likelihood(engine):
        raise BugsError(f"{failure} {why.message}", why.span, hint=why.hint)
    read = _read(engine)
    for plate in _continuous(engine, Meaning.MISSING, Meaning.PARTLY_OBSERVED, Meaning.CENSORED):
        for part in plate.where(read[plate.unknown_cells].any(1)):
            raise BugsError(
                f"{failure} {part.first_node} is unknown among data, and other data depend on it",
                part.statement.span,
                notes=["the likelihood is an integral over such values, which is not computed"],
                hint=f"if {part.variable.name} is a parameter, give its fixed elements no "
                "distribution; otherwise use --method laplace, or 'pybugs run'",
            )


def _continuous(engine: Engine, *meanings: Meaning) -> list[Plate]:
    plates = (plate for plate in engine.roles.free if not plate.distribution.discrete)
    return engine.graph.meanings.plates(*meanings, among=plates)


def _read(engine: Engine) -> np.ndarray:
    """A mask of the cells that the terms of other nodes depend on."""
    roles = engine.roles
    plates = (*roles.observed, *roles.free, *roles.integrated)
    return engine.factors.logic.parents(*(value for plate in plates for value in plate.inputs))


def _replaced(engine: Engine, terms: Sequence[Term], plates: Sequence[Plate]) -> Factors:
    """The terms with the plates' unknown elements integrated out of their own densities."""
    arena, logic = engine.arena, engine.factors.logic
    if not plates:
        return Factors(logic, terms, logic.definitions)
    gone = arena.mask(join(plate.heads for plate in plates))
    kept = [part for term in terms for part in rows_of(term, ~gone[term.kernel.writes()[0]])]
    with arena.aside() as helpers:
        added = [term for p in plates for term in (*case_terms(arena, p), *domain_terms(p))]
    definitions = Definitions.sorted([*logic.definitions, *logic.expand(helpers)])
    return Factors(logic, [*kept, *written_out(added, logic.inliner)], definitions)
