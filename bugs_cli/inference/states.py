"""Stored draws of unknown nodes, from which other quantities can be computed."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


class States(NamedTuple):
    """Draws of some unknown cells, all kept at the same iterations."""

    cells: np.ndarray
    values: np.ndarray  # (chains, draws, cells)

    def columns(self, cells: np.ndarray) -> np.ndarray:
        """The draws of these cells, all of which must be among the states' own."""
        order = np.argsort(self.cells)
        places = order[np.searchsorted(self.cells, cells, sorter=order)]
        assert (self.cells[places] == cells).all()
        return self.values[:, :, places]
