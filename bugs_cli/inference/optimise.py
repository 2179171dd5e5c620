"""Maximising a log density, and telling a summit from a slope that never ends."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bugs_cli.inference.joint import WithGradient
from bugs_cli.inference.normals import Normal

_FARTHEST = 50.0  # from the start, on a log or logit scale
_FLAT = 1e-8  # an eigenvalue of the curvature, with its diagonal scaled to 1
_SETTLED = 1e-6  # a gain in height
_MOST_STEPS = 100


class Summit(NamedTuple):
    position: np.ndarray
    height: float
    root: np.ndarray | None  # of the inverse of minus the Hessian, if that is positive definite
    running: np.ndarray  # 1 or -1 where a coordinate would go on for ever, else 0
    level: np.ndarray  # True where a coordinate can move without any loss of height
    converged: bool

    def normal(self) -> Normal | None:
        """The normal distribution with this peak, if there is one."""
        if self.running.any() or self.level.any() or self.root is None:
            return None
        return Normal(self.position, self.root)


def with_precision(mean: np.ndarray, precision: np.ndarray) -> Normal | None:
    if not np.isfinite(precision).all():
        return None
    try:
        return Normal(mean, np.linalg.inv(np.linalg.cholesky(precision)).T)
    except np.linalg.LinAlgError:
        return None


def ascend(
    slope: WithGradient,
    start: np.ndarray,
    logged: np.ndarray | None = None,
    tolerance: float = 1e-7,
) -> np.ndarray:
    """By L-BFGS. Coordinates that are `logged` stay where their exponentials are still of use."""
    from scipy.optimize import Bounds, minimize

    origin = slope(start[None])[0][0]
    if not np.isfinite(origin):
        return start

    def loss(position: np.ndarray) -> tuple[float, np.ndarray]:
        (height,), (gradient,) = slope(position[None])
        worst = 1e6 * (1 + abs(origin))
        if height > origin - worst and np.isfinite(gradient).all():
            return -height, -gradient
        return worst - origin, np.zeros(len(start))

    reach = np.inf if logged is None else np.where(logged, _FARTHEST, np.inf)
    bounds = None if logged is None else Bounds(start - reach, start + reach)
    most = min(300 + 10 * len(start), 1000)
    options = {"ftol": tolerance, "gtol": 1e-5, "maxfun": most, "maxls": 50}
    return minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x


def _curvature(slope: WithGradient, position: np.ndarray, scales: np.ndarray) -> np.ndarray:
    size = np.maximum(np.abs(position), 1)
    steps = np.clip(1e-3 * scales, 1e-12 * size, 1e-4 * size)
    ahead, behind = position + np.diag(steps), position - np.diag(steps)
    with np.errstate(invalid="ignore"):
        change = (slope(behind)[1] - slope(ahead)[1]) / np.diag(ahead - behind)[:, None]
        return (change + change.T) / 2


def climb(slope: WithGradient, start: np.ndarray, logged: np.ndarray, near: bool = False) -> Summit:
    """Newton's method, after L-BFGS unless the start is `near`.

    At a summit its steps shrink to nothing. Towards infinity they stay long, and gain ever less.
    """
    position = start if near else ascend(slope, start, logged)
    scales, settled = np.ones(len(start)), 0
    for _ in range(_MOST_STEPS):
        (height,), (gradient,) = slope(position[None])
        curvature = _curvature(slope, position, scales)
        if not (np.isfinite(height) and np.isfinite(curvature + gradient).all()):
            step, level = np.zeros(len(start)), np.zeros(len(start), bool)
            break
        free = ~logged | (np.abs(position - start) < _FARTHEST)
        diagonal = np.abs(np.diag(curvature))
        scales = np.where(diagonal > 1e-200, diagonal, 1.0) ** -0.5
        step, level = _newton_step(gradient, curvature, scales, free)
        settled = settled + 1 if gradient @ step < _SETTLED else 0
        if settled > 2 or (near and gradient @ step < 1e-14):
            break
        longest = np.abs(step[logged]).max(initial=5)
        trials = position + np.outer(0.5 ** np.arange(30), step * 5 / longest)
        floor = height - 1e-13 * abs(height) if settled else height
        better = next((trial for trial in trials if slope(trial[None])[0][0] > floor), None)
        if better is None:
            break
        position = better
    travel = position - start
    long = np.abs(step) > 0.005 * (np.abs(travel) + np.abs(position))
    onward = slope((position + 5 * step)[None])[0][0] >= height - 1e-12 * (1 + abs(height))
    running = np.where(long & ~level & (settled > 0) & onward, np.sign(step), 0)
    far = logged & (np.abs(travel) >= (_FARTHEST if settled and not level.any() else 15))
    running = np.where(far, np.sign(travel), running)
    spent = ~logged & (np.abs(np.diag(curvature)) * position**2 < _SETTLED)
    spent &= np.abs(position) > 1e-3 * np.abs(travel)
    if not running.any() and _is_plateau(slope, position, spent):
        running = np.where(spent, np.sign(position), 0)
    root = None if (normal := with_precision(position, curvature)) is None else normal.root
    return Summit(position, float(height), root, running, level & ~far, settled > 0)


def _is_plateau(slope: WithGradient, position: np.ndarray, chosen: np.ndarray) -> bool:
    """Whether the chosen coordinates are so far out that the slope has rounded to nothing."""
    here, farther, back = slope(position * np.where(chosen, np.c_[[1, 100, 1e-9]], 1))[0]
    return bool(farther > here - _SETTLED and back < here - 1e-3)


def _newton_step(
    gradient: np.ndarray, curvature: np.ndarray, scales: np.ndarray, free: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Uphill whatever the curvature's signs; and which coordinates have a level direction."""
    step, level, scales = np.zeros(len(free)), np.zeros(len(free), bool), scales[free]
    bends, axes = np.linalg.eigh(curvature[np.ix_(free, free)] * np.outer(scales, scales))
    slopes = (gradient[free] * scales) @ axes
    flat = (np.abs(bends) < _FLAT) & (np.abs(slopes) < 1e-6)
    step[free] = scales * (axes @ np.where(flat, 0, slopes / np.maximum(np.abs(bends), _FLAT)))
    level[free] = np.square(axes[:, flat]).sum(1) > 1e-6
    return step, level
