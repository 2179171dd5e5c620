"""Initial values for the nodes that the user gave none."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from bugs_cli.files.values import Values
from bugs_cli.graph.explain import Witness, check_plate
from bugs_cli.graph.plates import Plate
from bugs_cli.jit import ops
from bugs_cli.jit.interpreter import interpret, interpreted_steps
from bugs_cli.jit.linker import link
from bugs_cli.jit.nodes import ZERO, cell
from bugs_cli.jit.steps import Program, accumulate, assign
from bugs_cli.jit.streamline import fuse
from bugs_cli.jit.traced import Value, read, write
from bugs_cli.sampling.diagnosis import impossible_state
from bugs_cli.sampling.factors import Factors
from bugs_cli.sampling.given import initial_values
from bugs_cli.sampling.roles import Roles, cells_of
from bugs_cli.sampling.supports import support_of

_SPREADS = (1.0, 0.1, 0.01)
_MOST_INTERPRETED = 200
_RELAXATIONS = 12


def runner(program: Program) -> Callable[[np.ndarray], None]:
    """Compiling pays only where numpy would take many small steps."""
    if interpreted_steps(program) > _MOST_INTERPRETED:
        return link(program)[0]
    return lambda memory: interpret(program, memory, np.random.default_rng(0))


def _guess(plate: Plate, noise: Value, lean: Value, wish: Value) -> Value:
    """Near the middle of the prior, since a draw from a vague one would be absurd.

    `noise` is between -1 and 1. `lean` pushes discrete nodes up or down.
    """
    distribution, given = plate.distribution, ops.equal(wish, wish)
    centre, sd = distribution.typical(*plate.params)
    if distribution.constraint:
        return ops.where(given, wish, centre)
    lower, upper = plate.support()
    if distribution.discrete:
        value = centre + 1.5 * sd * noise + lean * ops.where(sd > 0, 1 + sd, 0)
        return ops.where(given, wish, ops.minimum(ops.maximum(ops.rint(value), lower), upper))
    most = ops.maximum(0.2 * ops.absolute(centre), 1)
    step = ops.where(sd < most, sd, most)
    margin = ops.minimum(step, 0.5 * (upper - lower))
    base = ops.where(
        centre > lower, ops.where(centre < upper, centre, upper - margin), lower + margin
    )
    room = ops.minimum(base - lower, upper - base)
    value = base + ops.minimum(1.5 * step, 0.7 * room) * noise
    # A value on the very edge is legal, but infinitely far away on the samplers' scale.
    inside = ops.where(ops.equal(wish, lower), lower + 1e-3 * margin, wish)
    inside = ops.where(ops.equal(wish, upper), upper - 1e-3 * margin, inside)
    return ops.where(given, inside, value)


class Starter:
    def __init__(self, factors: Factors, roles: Roles) -> None:
        self.factors, self.roles, tape = factors, roles, factors.tape
        self.graph = graph = factors.logic.graph
        self.cells = np.sort(cells_of(roles.unknown))
        self.noise, self.wishes, self.guesses = tape.allocate(3, len(self.cells))
        self.supports = [(p, support_of(p, factors.logic.intervals)) for p in roles.free]
        self.lean = tape.allocate(1)
        self.cyclic = graph.cycles[self.cells] >= 0
        with tape.aside() as definitions, np.errstate(all="ignore"):
            for plate in roles.unknown:
                places = np.searchsorted(self.cells, plate.cells).clip(max=len(self.cells) - 1)
                noise, wish = read(tape, self.noise[places]), read(tape, self.wishes[places])
                lean = read(tape, np.broadcast_to(self.lean[0], plate.cells.shape))
                value = ops.broadcast_to(_guess(plate, noise, lean, wish), plate.cells.shape)
                # On a cycle, guesses wait beside their cells until all have been made.
                cells = np.where(self.cyclic[places], self.guesses[places], plate.cells)
                chosen = np.broadcast_to(plate.unknown, cells.shape)
                write(tape, cells[chosen], value[chosen])
        guessing = factors.logic.complete(definitions).program()
        self.guess, self.define = link(guessing, factors.definitions.program())
        self.height = tape.allocate(1)
        summands = [accumulate(k.rows, cell(self.height), k.value) for k in factors.kernels]
        (self._sum_terms,) = link([assign(1, cell(self.height), ZERO), *fuse(summands)])

    def log_density(self, memory: np.ndarray) -> float:
        self.define(memory)
        self._sum_terms(memory)
        total = float(memory[self.height[0]])
        return total if math.isfinite(total) else -math.inf

    def _attempt(self, memory: np.ndarray, noise: np.ndarray, lean: float) -> float:
        memory[self.noise], memory[self.lean], memory[self.cells] = noise, lean, 0
        for _ in range(_RELAXATIONS if self.cyclic.any() else 0):
            self.guess(memory)
            memory[self.cells[self.cyclic]] = memory[self.guesses[self.cyclic]]
        self.guess(memory)
        return self.log_density(memory)

    def _search(self, memory: np.ndarray, rng: np.random.Generator) -> bool:
        """Keep the widest scatter that is not far less probable than a narrow one."""
        noise = rng.uniform(-1, 1, len(self.cells))
        discrete = any(plate.distribution.discrete for plate in self.roles.free)
        for lean in (0, 1, -1) if discrete else (0,):
            tried = [
                (self._attempt(memory, spread * noise, lean), memory[self.cells])
                for spread in _SPREADS
            ]
            best = max(height for height, _ in tried)
            if best > -math.inf:
                least = best - 2 * abs(best) - 50
                memory[self.cells] = next(values for height, values in tried if height >= least)
                return True
        self._attempt(memory, _SPREADS[1] * noise, 0)
        return False

    def start(self, memory: np.ndarray, inits: Values, rng: np.random.Generator) -> None:
        memory[self.wishes] = math.nan
        for cells, values in initial_values(self.graph, inits):
            memory[self.wishes[np.searchsorted(self.cells, cells)]] = values
        given = self.factors.tape.mask(self.cells[~np.isnan(memory[self.wishes])])
        origins = {name: f"comes from {value.origin}" for name, value in inits.items()}
        origins[""] = "is a generated initial value"
        found = self._search(memory, rng)
        if not found:
            from bugs_cli.sampling.repair import repair

            repair(self.factors, self.roles.free, given, memory, rng, self.define)
            found = self.log_density(memory) > -math.inf
        # No term guards what is fixed about a node's support.
        checked = [
            part
            for plate, support in self.supports
            if not found or plate.distribution.axes or not support.holds(memory)
            for part in plate.where(given[plate.unknown_cells].any(1))
        ]
        if checked or not found:
            runner(self.factors.logic.definitions.program())(memory)
        for plate in checked:
            check_plate(self.graph, plate, Witness(self.graph.builder, memory, origins))
        if not found:
            raise impossible_state(self.factors, memory, origins)
