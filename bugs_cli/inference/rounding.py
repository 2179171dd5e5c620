"""Draws that have rounded to the end of their range, as a gamma of tiny shape does to 0.

They say only that the coordinate was beyond some point. There the density is exponential on the
unconstrained scale, so the coordinate can be drawn afresh.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bugs_cli.inference.joint import Joint
from bugs_cli.sampling.roles import cells_of

_THRESHOLDS = (680.0, 25.0, 15.0)  # short of where a value rounds to 0, or to another bound


class Restored(NamedTuple):
    positions: np.ndarray
    redrawn: np.ndarray  # a truth value for each row
    lost: np.ndarray  # the rows that could not be mended


def restored(joint: Joint, values: np.ndarray, rng: np.random.Generator) -> Restored:
    positions = joint.positions(values, rng)
    lost = ~np.isfinite(positions).all(1)
    positions[lost] = np.nan_to_num(positions[lost.argmin()], posinf=0, neginf=0)
    shares = cells_of(p for p in joint.plates if p.distribution.constraint == "simplex")
    lost |= (values[:, np.isin(joint.cells, shares)] < 1e-290).any(1)
    redrawn = np.zeros(len(lost), bool)
    for sign in (1, -1):
        for k in np.flatnonzero((sign * positions).max(0) > _THRESHOLDS[1]).tolist():
            farthest = positions[(sign * positions[:, k]).argmax()]
            if _survives(joint, farthest, k, farthest[k] + sign):
                continue
            edge = next((t for t in _THRESHOLDS if _survives(joint, farthest, k, sign * t)), 0.0)
            rows = np.flatnonzero(sign * positions[:, k] > edge)
            if not len(rows):
                continue
            rates = _rates(joint, positions[rows], k, sign * edge)
            mended = (rates > 0) & (np.count_nonzero(joint.owners == joint.owners[k]) == 1)
            positions[rows[mended], k] = sign * (edge + rng.exponential(1 / rates[mended]))
            redrawn[rows[mended]], lost[rows[~mended]] = True, True
    return Restored(positions, redrawn, lost)


def _survives(joint: Joint, position: np.ndarray, k: int, coordinate: float) -> bool:
    """Whether a coordinate can be recovered from the value that it stands for."""
    position = np.where(np.arange(len(position)) == k, coordinate, position)
    return bool(abs(joint.positions(joint.values(position[None]))[0, k] - coordinate) < 1e-3) or (
        joint.owners[k] in joint.rounded
    )


def _rates(joint: Joint, positions: np.ndarray, k: int, edge: float) -> np.ndarray:
    """How fast the log density falls beyond the edge; NaN where it does not fall evenly."""
    own = np.arange(joint.size) == k
    near, middle, far = (joint.log_density(np.where(own, n * edge, positions)) for n in (1, 2, 3))
    with np.errstate(invalid="ignore", divide="ignore"):
        even = np.isclose(near - middle, middle - far, rtol=0.01)
        return np.where(even, (near - middle) / abs(edge), np.nan)
