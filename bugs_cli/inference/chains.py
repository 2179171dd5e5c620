"""Chains for an evidence or an approximation, which record every node that has a sampler."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from functools import cached_property

import numpy as np

from bugs_cli.errors import Notice
from bugs_cli.files.values import Values
from bugs_cli.machine import cores, occupying
from bugs_cli.posterior.roles import cells_of
from bugs_cli.sampling.chain import Chain
from bugs_cli.sampling.engine import Engine
from bugs_cli.sampling.starting import start_chain

_PILOT = 500  # sweeps
_MOST_PILOT_CELLS = 5000  # beyond these, the pilot is thinned to save memory
_BATCH = 250  # sweeps, between which Ctrl-C is noticed


class Chains:
    """One chain for each of `inits`, and a short pilot run of each, which is made when needed.

    The `cells` are those of the continuous nodes, followed by those of the discrete ones.
    """

    def __init__(
        self, engine: Engine, inits: Sequence[Values], seed: np.random.SeedSequence, burnin: int
    ) -> None:
        self.engine, self.inits, self.seed, self.burnin = engine, inits, seed, burnin
        self.cells = cells_of(sorted(engine.roles.free, key=lambda p: p.distribution.discrete))
        self._column = np.full(engine.graph.size, -1)
        self._column[self.cells] = np.arange(len(self.cells))
        self.chains = [self._start(number) for number in range(len(inits))]

    def _start(self, number: int) -> Chain:
        inits = self.inits[number % len(self.inits)]
        return start_chain(self.engine, inits, self.seed.spawn(1)[0], number)

    @property
    def notices(self) -> list[Notice]:
        return list({n.message: n for chain in self.chains for n in chain.notices}.values())

    def restart(self, number: int, cells: np.ndarray, values: np.ndarray) -> None:
        self.chains[number] = self._start(number)
        self.chains[number].memory[cells] = values
        self.pilot[number] = self.only([number])._draw_pilot()[0]

    def extend(self, states: Sequence[np.ndarray]) -> None:
        """Add a chain for each of these values of `cells`."""
        if not states:
            return
        pilot, added = self.pilot, range(len(self.chains), len(self.chains) + len(states))
        for number, state in zip(added, states, strict=True):
            self.chains.append(self._start(number))
            self.chains[number].memory[self.cells] = state
        self.pilot = np.concatenate([pilot, self.only(added)._draw_pilot()])

    def only(self, numbers: Iterable[int]) -> Chains:
        some = copy(self)
        some.chains = [self.chains[number] for number in numbers]
        return some

    @cached_property
    def pilot(self) -> np.ndarray:
        return self._draw_pilot()

    def _draw_pilot(self) -> np.ndarray:
        thin = min(1 + len(self.cells) // _MOST_PILOT_CELLS, 10)
        return self.draw(_PILOT // thin, thin)

    def visits(self, cells: np.ndarray) -> np.ndarray:
        """The pilot's draws of these cells, a row each, chain after chain."""
        return np.concatenate(self.pilot[..., self._column[cells]])

    def draw(self, count: int, thin: int = 1, cells: np.ndarray | None = None) -> np.ndarray:
        """Further draws as (chains, draws, cells), after the burn-in of any chain that lacks it."""
        recorder = self.engine.recorder(self.cells if cells is None else cells)
        states = np.empty((len(self.chains), count, len(recorder.cells)))

        def burn(number: int, start: int, end: int) -> None:
            if self.chains[number].adapting:
                self.chains[number].advance(end - start)

        def sample(number: int, start: int, end: int) -> None:
            self.chains[number].end_adaptation()
            self.chains[number].advance(
                (end - start) * thin, recorder, states[number, start:], thin
            )

        self._together(burn, self.burnin, _BATCH)
        self._together(sample, count, -(-_BATCH // thin))
        return states

    def _together(self, advance: Callable[[int, int, int], None], count: int, batch: int) -> None:
        numbers = range(len(self.chains))
        with occupying(len(numbers)), ThreadPoolExecutor(min(len(numbers), cores())) as pool:
            for start in range(0, count, batch):
                end = min(start + batch, count)
                for future in [pool.submit(advance, number, start, end) for number in numbers]:
                    future.result()
