"""The node graph: variables, the plates of stochastic nodes, and who depends on whom."""

from __future__ import annotations

from bisect import bisect_right
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bugs_cli.errors import BugsError, Notice, nearest
from bugs_cli.files.values import Values
from bugs_cli.graph import explain
from bugs_cli.graph.edges import depths, parent_graph
from bugs_cli.graph.expressions import Evaluator
from bugs_cli.graph.limits import size_limit
from bugs_cli.graph.plates import Plate
from bugs_cli.graph.rows import Rows
from bugs_cli.graph.terms import Term
from bugs_cli.graph.underflow import with_coded_ends
from bugs_cli.graph.variables import CONSTANT, LOGICAL, UNDEFINED, UNKNOWN, Selection, Variable
from bugs_cli.jit.grouping import distinct, join
from bugs_cli.jit.ir.schedule import trace_cycle
from bugs_cli.jit.passes.intervals import Intervals
from bugs_cli.jit.traced import node_of
from bugs_cli.language.syntax import Reference

if TYPE_CHECKING:
    from bugs_cli.graph.build import Builder
    from bugs_cli.graph.meanings.assign import Meanings


class Graph:
    def __init__(
        self, builder: Builder, plates: list[Plate], supplied: Values, used_elsewhere: set[str]
    ) -> None:
        self.supplied = supplied  # the data before a data block adds to them
        self.builder, self.arena, self.plates = builder, builder.arena, plates
        self.model, self.variables = builder.model, builder.variables
        self.cuts = join(builder.cuts)
        self.deviance = Variable("deviance", (), int(self.arena.allocate(1)[0]), None)
        self.size = self.arena.size
        self.unused_data = [
            name for name in builder.data if name not in {*self.variables, *used_elsewhere}
        ]
        self.notices: list[Notice] = []
        for plate in plates:
            with size_limit(plate.statement.span):
                explain.check_plate(self, plate)
        self.parents = parent_graph(self.arena, plates)
        # For each cell on a cycle of stochastic nodes the number of that cycle, else -1.
        self.cycles = self._cycles()
        self._refuse_random_parents()
        self.plates = with_coded_ends(self)
        from bugs_cli.graph.warnings.slips import find_slips

        self.notices += find_slips(self)

    def _cycles(self) -> np.ndarray:
        if (depth := depths(self.parents)) is not None:
            self.depth = depth
            return np.broadcast_to(np.int32(-1), self.size)
        component, self.depth = self.parents.components()
        cyclic = self.parents.on_cycles(component)
        heads = join(plate.heads[cyclic[plate.heads]] for plate in self.plates)
        alone = np.bincount(component[heads])[component[heads]] == 1
        path = trace_cycle(self.parents, component, int(heads[alone.argmax()]))
        error = explain.cycle_error(self.builder, path, "stochastic")
        if alone.any() or self.model.dialect == "jags":
            raise error
        message = (
            "some nodes' distributions refer to each other; as in WinBUGS, each is taken to be "
            "its node's conditional given the others"
        )
        self.notices.append(Notice(message, error.notice.span, severity="note"))
        return np.where(cyclic, component, -1)[: self.size]

    def _refuse_random_parents(self) -> None:
        if self.builder.replicates:
            needed = self.ancestors(join(plate.heads for plate in self.plates))
            for cells, call in self.builder.replicates:
                if needed[cells].any():
                    message = f"{call.name} is for monitoring: no stochastic node may depend on it"
                    raise BugsError(message, call.span, hint="define a new node with ~ instead")

    def ancestors(self, cells: np.ndarray) -> np.ndarray:
        """A mask of the cells and of all that they depend on."""
        return self.parents.reach(cells)[: self.size]

    def parents_of(self, mask: np.ndarray) -> np.ndarray:
        chosen = np.zeros(self.parents.size, bool)
        chosen[: self.size] = mask
        return self.parents.heads[chosen.repeat(np.diff(self.parents.starts))]

    def intervals(self) -> Intervals:
        """Bounds for expressions, from the supports of the unknown nodes."""
        plates = [plate for plate in self.plates if not plate.observed]
        number = np.zeros(self.size + 1, np.int32)
        table = [(-np.inf, np.inf, False)]

        def of_cells(cells: np.ndarray) -> tuple[float, float, bool]:
            known = self.arena.known[cells]
            found = [table[k] for k in distinct(number.take(cells[~known], mode="clip"))]
            if known.any():
                values = self.arena.values[cells[known]]
                found.append((values.min(), values.max(), bool((np.floor(values) == values).all())))
            lows, highs, wholes = zip(*found, strict=True)
            return min(lows), max(highs), all(wholes)

        for plate in sorted(plates, key=lambda plate: self.depth[plate.heads].max()):
            lower, upper = (Intervals(of_cells)(node_of(bound)) for bound in plate.support())
            number[plate.cells] = len(table)
            table.append((lower[0], upper[1], plate.distribution.discrete))
        return Intervals(of_cells)

    @cached_property
    def meanings(self) -> Meanings:
        from bugs_cli.graph.meanings.assign import Meanings

        return Meanings(self)

    def likelihood_terms(self) -> list[Term]:
        from bugs_cli.graph.meanings.likelihood import likelihood_terms

        return likelihood_terms(self.meanings)

    @cached_property
    def _by_offset(self) -> list[Variable]:
        return sorted([*self.variables.values(), self.deviance], key=lambda v: (v.offset, v.size))

    def variable_at(self, cell: int) -> Variable | None:
        place = bisect_right(self._by_offset, cell, key=lambda variable: variable.offset) - 1
        variable = self._by_offset[place]
        return variable if 0 <= cell - variable.offset < variable.size else None

    def counts(self) -> dict[str, int]:
        roles = np.bincount(join(v.roles for v in self.variables.values()), minlength=5)
        plates = [*self.plates, *(plate for plate, _ in self.meanings.usage.confiners)]
        return {
            "observed": sum(plate.count for plate in plates if plate.observed),
            "unobserved": sum(plate.count for plate in plates if not plate.observed),
            "logical": int(roles[LOGICAL]),
            "constant": int(roles[CONSTANT]),
        }

    def select(self, reference: Reference) -> Selection:
        name = reference.name
        if name == "deviance" and name not in self.variables:
            if not (self.meanings.has_data or self.meanings.doubts):
                raise BugsError("there is no deviance, because the model has no observed nodes")
            return Selection(self.deviance, self.deviance.cells.ravel())
        if name in self.builder.dummies.needs:
            raise BugsError(self.builder.dummies.misplaced(reference).notice.message)
        if name not in self.builder.names:
            guess = nearest(name, [*self.variables, "deviance"])
            hint = (
                f"did you mean {guess}?"
                if guess
                else "the model's variables are " + ", ".join(list(self.builder.definers)[:30])
            )
            raise BugsError(f"the model has no variable {name}", hint=hint)
        variable = self.builder.variable(reference)
        try:
            with size_limit(reference.span):
                cells, choice = Evaluator(self.builder, Rows(1, {})).locate(variable, reference)
        except BugsError as error:
            raise BugsError(error.notice.message, notes=error.notice.notes) from None
        cells = cells[variable.roles[cells - variable.offset] != UNDEFINED]
        if choice is not None or not cells.size:
            fault = (
                "is not defined in the model"
                if choice is None
                else "has an index that is not fixed"
            )
            raise BugsError(f"{reference.span.text} {fault}")
        selection = Selection(variable, cells)
        selection.fixed = self.arena.known[cells]
        return selection

    def unobserved(self) -> dict[str, Selection]:
        variables = (self.variables[name] for name in self.builder.definers)
        return {
            v.name: Selection(v, v.cells.ravel()[v.roles == UNKNOWN])
            for v in variables
            if (v.roles == UNKNOWN).any()
        }

    def outline(self) -> tuple:
        """Equal for two graphs only if they define the same model."""
        values = [node_of(value) for plate in self.plates for value in plate.inputs]
        kernels = [getattr(definition, "effects", ()) for definition in self.arena.definitions]
        return (
            self.arena.values.tobytes(),
            [p.cells.tobytes() for p in self.plates],
            values,
            kernels,
        )
