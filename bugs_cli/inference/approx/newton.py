"""Newton's method, preconditioned by a rough normal fit, for modes that are badly scaled.

Finite differences along the coordinates fail at a mode that is very narrow, very wide, far from 0,
or on a thin ridge such as that of a polynomial in years. Along the principal axes of a normal fit,
none of that matters.
"""

from __future__ import annotations

import numpy as np

from bugs_cli.inference.joint import WithGradient
from bugs_cli.inference.normals import Normal
from bugs_cli.inference.optimise import Optimum

_MOST_STEPS = 25
_MOST_GROWTH = 100.0  # of an axis in one step
_NEAR = 1e-3  # a squared distance from the peak, in sds
_COARSE = 1e-11  # a `Normal.resolution` at which differences along the coordinates begin to fail
_USUAL_SDS = (1e-7, 1e4)


def is_ill_scaled(normal: Normal) -> bool:
    sds, (least, most) = normal.conditional_sds, _USUAL_SDS
    inflation = (np.linalg.norm(normal.root, axis=1) / sds).max()
    return bool(
        normal.resolution > _COARSE or inflation > 1e3 or sds.min() < least or sds.max() > most
    )


def refine(objective: WithGradient, normal: Normal) -> Optimum | None:
    """The mode near a rough fit, if there is one that is smooth and falls away on every side."""
    before = np.inf
    for _ in range(_MOST_STEPS):
        position = normal.mean
        (log_density,), (gradient,) = objective(position[None])
        if not np.isfinite(log_density) or (found := _refitted(objective, normal)) is None:
            return None
        root, well_scaled = found
        score = gradient @ root
        distance = score @ score
        # Near the peak each step gains many digits, until only rounding is left.
        if well_scaled and distance < _NEAR and not 1e-14 < distance < before / 4:
            sides = objective(position + np.vstack([root.T, -root.T]))[0]
            none = np.zeros(len(position))
            optimum = Optimum(position, float(log_density), root, none, none > 0, True)
            return optimum if (sides < log_density - 0.05).all() else None
        trials = position + np.outer(0.5 ** np.arange(30), root @ score)
        better = (u for u in trials if distance < _NEAR or objective(u[None])[0][0] > log_density)
        normal, before = Normal(next(better, position), root), distance
    return None


def _refitted(objective: WithGradient, normal: Normal) -> tuple[np.ndarray, bool] | None:
    """Axes along which the curvature is 1, and whether the given ones were nearly so already."""
    if not np.isfinite(normal.log_normaliser):
        return None
    reach = normal.difference_step
    ahead, behind = normal.mean + reach * normal.root.T, normal.mean - reach * normal.root.T
    axes = (ahead - behind) / (2 * reach)  # as they are after rounding
    with np.errstate(invalid="ignore", over="ignore"):
        curvature = (objective(behind)[1] - objective(ahead)[1]) @ axes.T / (2 * reach)
    if not np.isfinite(curvature).all():
        return None
    eigenvalues, turn = np.linalg.eigh((curvature + curvature.T) / 2)
    root = axes.T @ turn / np.sqrt(np.maximum(np.abs(eigenvalues), _MOST_GROWTH**-2))
    return root, bool((np.abs(eigenvalues - 1) < 0.2).all())
