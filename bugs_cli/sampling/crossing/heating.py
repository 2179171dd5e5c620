"""The model with its likelihood raised to a power, and the samplers that the planner gives it.

The power is a cell, so one compiled sweep serves every rung of a ladder. At a power near 0 the
prior is left. Where that is flat, or a gamma too vague for doubles, a fitted reference fades in as
the likelihood fades out (compare Surjanovic and others 2022).
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from bugs_cli.graph.build import build_graph
from bugs_cli.graph.forward_draws import can_draw
from bugs_cli.graph.graph import Graph
from bugs_cli.graph.plates import Plate
from bugs_cli.graph.special.observables import Within
from bugs_cli.graph.terms import Term
from bugs_cli.jit.codegen.linker import link
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.expressions import apply, cell
from bugs_cli.jit.ir.programs import Program, accumulate
from bugs_cli.jit.ir.schedule import clear
from bugs_cli.jit.passes.streamline import fuse
from bugs_cli.jit.traced import Traced
from bugs_cli.posterior.factors import Factors, posterior, written_out
from bugs_cli.posterior.roles import assign_roles, cells_of
from bugs_cli.posterior.supports import support_of
from bugs_cli.sampling import tuning
from bugs_cli.sampling.planner import Plan
from bugs_cli.sampling.protocol import Claim, Part, Reducer, Strategy
from bugs_cli.sampling.reductions.hidden_states import sum_out_hidden_states
from bugs_cli.sampling.reductions.summing_out import sum_out_classes
from bugs_cli.sampling.samplers.conditional_forms import Form
from bugs_cli.sampling.samplers.joint_redraw import redraw_update
from bugs_cli.sampling.samplers.nuts.claims import nuts_where_needed
from bugs_cli.sampling.samplers.single_site import is_conjugate_singly
from bugs_cli.sampling.strategies import STRATEGIES


def _is_cheap_singly(part: Part, plate: Plate) -> bool:
    support = support_of(plate, part.factors.logic.intervals)
    return part.form(plate) is not Form.GENERAL or (
        part.is_unbounded(plate) and is_conjugate_singly(part.factors, support)
    )


def _nuts_unless_conjugate(part: Part) -> Iterator[Claim]:
    """A state is swept on every rung that it passes, so many cheap sweeps beat a few good ones."""
    smooth = part.unclaimed(part.smooth)
    costly = cells_of(plate for plate in smooth if not _is_cheap_singly(part, plate))
    if (len(costly) + 1) * tuning.HEATED_CONJUGATE_RATIO > len(cells_of(smooth)):
        yield from nuts_where_needed(part)


def _strategy() -> Strategy:
    """Its reductions and samplers must take the likelihood from the terms, which are tempered."""
    usual = STRATEGIES["auto"]
    samplers = [_nuts_unless_conjugate if s is nuts_where_needed else s for s in usual.samplers]
    reductions: list[Reducer] = [
        partial(sum_out_hidden_states, may_cut_short=False),
        sum_out_classes,
    ]
    return usual._replace(reductions=reductions, samplers=samplers, repeats=False)


def _is_flat(plate: Plate) -> bool:
    return not (plate.distribution.proper or plate.distribution.axes)


def _is_too_vague(plate: Plate) -> bool:
    shapes = () if plate.distribution.axes else plate.distribution.end_shapes(*plate.params)
    if len(shapes) != 1 or isinstance(shapes[0], Traced):
        return False
    return bool((shapes[0] < tuning.REFERENCE_SHAPE).any())


class _Reference:
    """Normal terms for flat nodes and gamma terms for vague ones, which keep both conjugate."""

    def __init__(self, graph: Graph, free: list[Plate]) -> None:
        arena = graph.arena
        self.plates = [plate for plate in free if _is_flat(plate) or _is_too_vague(plate)]
        self.cells = cells_of(self.plates)
        self.centres, self.rates = arena.allocate(2, len(self.cells))
        self._is_normal = arena.mask(cells_of(filter(_is_flat, self.plates)))[self.cells]

    def terms(self, power: np.ndarray) -> list[Term]:
        terms, end = [], 0
        for plate in self.plates:
            own, end = slice(end, end + plate.count), end + plate.count
            x, centre, rate = (cell(c[own]) for c in (self.cells, self.centres, self.rates))
            if _is_flat(plate):
                value = -0.5 * rate * (x - centre) * (x - centre)
            else:
                value = tuning.REFERENCE_SHAPE * apply("log", x) - rate * x
            kernel = accumulate(plate.count, cell(plate.heads), (1 - cell(power)) * value)
            terms.append(Term(kernel, "density", plate))
        return terms

    def fit(self, memory: np.ndarray, means: np.ndarray, squares: np.ndarray) -> None:
        """It is as wide as the nodes are large, since it must also cover modes not yet seen."""
        with np.errstate(all="ignore"):
            normal = 1 / (tuning.REFERENCE_NORMAL_WIDTH**2 * squares)
            gamma = tuning.REFERENCE_SHAPE / (tuning.REFERENCE_GAMMA_WIDTH * means)
        rates = np.where(self._is_normal, normal, gamma)
        memory[self.centres], memory[self.rates] = means, np.where(rates < 1e200, rates, 1.0)


class Heated:
    """`evaluate` sets the cell `value` to the sum of the terms that depend on the cell `power`.

    `redraw` proposes the nodes afresh from their priors, and `draw_back` draws those that are
    summed out. It has a graph of its own, in which the nodes have the same cells, so that its
    memory does not depend on what else has been compiled.
    """

    def __init__(self, original: Graph) -> None:
        graph = build_graph(original.model, original.library, original.supplied)
        self.arena = arena = graph.arena
        roles = assign_roles(graph)
        self.cells = cells_of(roles.free).astype(np.int32)
        self.power, self.value = arena.allocate(2, 1)
        self.reference = _Reference(graph, roles.free)
        plain, censored = posterior(graph, roles), set(roles.integrated)
        terms = [self._tempered(t, t.plate.observed or t.plate in censored) for t in plain.terms]
        terms += written_out(self.reference.terms(self.power), plain.logic.inliner)
        factors = Factors(plain.logic, terms, plain.logic.definitions)
        self.plan = plan = Plan(factors, roles, _strategy())
        evaluate: Program = clear(self.value)
        for part in plan.parts:
            varying = part.factors.around(self.power)
            evaluate += [*varying.definitions.program(), *fuse(varying.added_to(cell(self.value)))]
        tied = arena.mask(join(cells_of(part.tied) for part in plan.parts))
        drawn = [
            plate
            for plate in roles.free
            if can_draw(plate) and not (plate.is_censored or tied[plate.cells].any())
            if plate not in self.reference.plates
        ]
        redraw = [*plan.draw_back, *redraw_update(factors, drawn).steps] if drawn else []
        self.sweep, self.evaluate, self.redraw, self.draw_back = link(
            plan.sweep.steps, evaluate, redraw, plan.draw_back
        )

    def _tempered(self, term: Term, is_evidence: bool) -> Term:
        if term.kind != "density" or not is_evidence or isinstance(term.plate.distribution, Within):
            return term
        return term._replace(kernel=term.kernel.with_values([cell(self.power) * term.kernel.value]))


_compiled: WeakKeyDictionary[Graph, Heated] = WeakKeyDictionary()


def heated(graph: Graph) -> Heated:
    """Compiled once for all the chains of a model."""
    if graph not in _compiled:
        _compiled[graph] = Heated(graph)
    return _compiled[graph]
