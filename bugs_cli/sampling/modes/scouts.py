"""Short runs of a chain's samplers from trial starts, of which nothing is kept."""

from __future__ import annotations

import numpy as np

from bugs_cli.errors import BugsError
from bugs_cli.jit.codegen.linker import aligned_copy
from bugs_cli.sampling.chain import Chain
from bugs_cli.sampling.modes.basins import Basin, Surveyor
from bugs_cli.sampling.streams import random_words, set_streams, stream_words


class Scout(Chain):
    """A copy of a chain that runs from a trial start. `basin` is what its latest draws show."""

    basin: Basin

    def __init__(
        self,
        chain: Chain,
        start: np.ndarray | None,
        surveyor: Surveyor,
        streams: list[np.random.SFC64],
    ) -> None:
        """Without a `start` it makes the very draws that the chain would.

        Generators are slow to make, so scouts share the `streams`, and `watch` restores its state.
        """
        landscape, memory = surveyor.landscape, aligned_copy(chain.memory)
        self._begin(chain.engine, memory, streams, chain.number)
        if start is None:
            self._first_words = stream_words(chain.streams)
        else:
            self._first_words = random_words(landscape.rng)
            landscape.starter.place(memory, landscape.cells, start)
        self.surveyor, self.start = surveyor, memory[landscape.cells]
        self._words = self._first_words

    @property
    def log_mass(self) -> float:
        return self.basin.log_mass

    def watch(self, unwatched: int, watched: int, known: Basin | None = None) -> bool:
        """Run on, and estimate the basin from the last `watched` sweeps.

        Returns False if a sampler fails, which at an extreme start need not be the model's fault.
        """
        cells = self.surveyor.landscape.cells
        states = np.empty((watched, len(cells)))
        set_streams(self.streams, self._words)
        try:
            self.advance(unwatched + watched, self.engine.state_recorder, states, 1, unwatched)
        except BugsError:
            return False
        self._words, self.basin = stream_words(self.streams), self.surveyor.basin(states, known)
        return True

    def _explain_undefined(self, *_: object) -> None:
        """A scout's warnings are never shown, so it spends no time on them."""

    def _gather_notices(self) -> None:
        """Nor on these."""

    def _first_failure(self) -> np.ndarray:
        raise BugsError("a scout failed")

    def lead(self, chain: Chain) -> None:
        """Make the chain start as this did, and so end in the same basin."""
        landscape = self.surveyor.landscape
        landscape.starter.place(chain.memory, landscape.cells, self.start)
        set_streams(chain.streams, self._first_words)
