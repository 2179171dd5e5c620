"""Short runs of a chain's samplers from trial starts, of which nothing is kept."""

from __future__ import annotations

import numpy as np

from bugs_cli.errors import BugsError
from bugs_cli.sampling.chain import Chain
from bugs_cli.sampling.modes.basins import Basin, Surveyor


class Scout(Chain):
    """A copy of a chain that runs from a trial start. `basin` is what its latest draws show."""

    basin: Basin

    def __init__(self, chain: Chain, start: np.ndarray | None, surveyor: Surveyor) -> None:
        """Without a `start` it makes the very draws that the chain would."""
        landscape = surveyor.landscape
        seed = np.random.SeedSequence(int(surveyor.rng.integers(2**63)))
        super().__init__(chain.engine, seed, chain.number)
        self.memory[:] = chain.memory
        self._point_to_streams()
        if start is None:
            for ours, theirs in zip(self.streams, chain.streams, strict=True):
                ours.state = theirs.state
        else:
            landscape.starter.place(self.memory, landscape.cells, start)
        self.surveyor, self.start = surveyor, self.memory[landscape.cells]
        self._first_states = [stream.state for stream in self.streams]

    @property
    def log_mass(self) -> float:
        return self.basin.log_mass

    def watch(self, unwatched: int, watched: int) -> bool:
        """Run on, and estimate the basin from the last `watched` sweeps.

        Returns False if a sampler fails, which at an extreme start need not be the model's fault.
        """
        cells = self.surveyor.landscape.cells
        states = np.empty((watched, len(cells)))
        try:
            self.advance(unwatched)
            self.advance(watched, self.engine.state_recorder, states)
        except BugsError:
            return False
        self.basin = self.surveyor.basin(states)
        return True

    def _explain_undefined(self, *_: object) -> None:
        """A scout's warnings are never shown, so it spends no time on them."""

    def _first_failure(self) -> np.ndarray:
        raise BugsError("a scout failed")

    def lead(self, chain: Chain) -> None:
        """Make the chain start as this did, and so end in the same basin."""
        landscape = self.surveyor.landscape
        landscape.starter.place(chain.memory, landscape.cells, self.start)
        for stream, state in zip(chain.streams, self._first_states, strict=True):
            stream.state = state
