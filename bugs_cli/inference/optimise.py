"""Maximising a log density by L-BFGS (Liu and Nocedal, 1989) and then by Newton's method.

The Hessian comes from central differences of the gradient. Beyond the usual methods, the result
tells a true maximum from a density that keeps rising towards infinity, or is flat along some
direction.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bugs_cli.inference.joint import WithGradient
from bugs_cli.inference.normals import Normal

_FARTHEST = 50.0  # from the start, on a log or logit scale
_FLAT = 1e-8  # an eigenvalue of the curvature, with its diagonal scaled to 1
_NEGLIGIBLE_GAIN = 1e-6  # in log density
_MOST_STEPS = 100


class Optimum(NamedTuple):
    """Where a search for the maximum ended, and what the density is like there."""

    position: np.ndarray
    log_density: float
    root: np.ndarray | None  # of the inverse of minus the Hessian, if that is positive definite
    diverging: np.ndarray  # 1 or -1 where a coordinate would go on for ever, else 0
    unidentified: np.ndarray  # True where a coordinate can move without any loss of density
    converged: bool

    def normal(self) -> Normal | None:
        """The normal approximation at the maximum, if the maximum is finite and unique."""
        if self.diverging.any() or self.unidentified.any() or self.root is None:
            return None
        return Normal(self.position, self.root)


def with_precision(mean: np.ndarray, precision: np.ndarray) -> Normal | None:
    if not np.isfinite(precision).all():
        return None
    try:
        return Normal(mean, np.linalg.inv(np.linalg.cholesky(precision)).T)
    except np.linalg.LinAlgError:
        return None


def lbfgs(
    objective: WithGradient,
    start: np.ndarray,
    logged: np.ndarray | None = None,
    tolerance: float = 1e-7,
) -> np.ndarray:
    """The point at which L-BFGS stops.

    The `logged` coordinates are on a log or logit scale, and are kept within a range in which their
    exponentials are representable.
    """
    from scipy.optimize import Bounds, minimize

    origin = objective(start[None])[0][0]
    if not np.isfinite(origin):
        return start

    def loss(position: np.ndarray) -> tuple[float, np.ndarray]:
        (log_density,), (gradient,) = objective(position[None])
        worst = 1e6 * (1 + abs(origin))
        if log_density > origin - worst and np.isfinite(gradient).all():
            return -log_density, -gradient
        return worst - origin, np.zeros(len(start))

    reach = np.inf if logged is None else np.where(logged, _FARTHEST, np.inf)
    bounds = None if logged is None else Bounds(start - reach, start + reach)
    most = min(300 + 10 * len(start), 1000)
    options = {"ftol": tolerance, "gtol": 1e-5, "maxfun": most, "maxls": 50}
    return minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x


def _curvature(objective: WithGradient, position: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Minus the Hessian, by central differences of the gradient."""
    size = np.maximum(np.abs(position), 1)
    steps = np.clip(1e-3 * scales, 1e-12 * size, 1e-4 * size)
    ahead, behind = position + np.diag(steps), position - np.diag(steps)
    with np.errstate(invalid="ignore"):
        change = (objective(behind)[1] - objective(ahead)[1]) / np.diag(ahead - behind)[:, None]
        return (change + change.T) / 2


def maximise(
    objective: WithGradient, start: np.ndarray, logged: np.ndarray, near: bool = False
) -> Optimum:
    """Run Newton's method, after L-BFGS unless the start is `near` the maximum.

    At a maximum Newton's steps shrink to nothing. Where the density rises towards infinity, they
    stay long and gain ever less.
    """
    position = start if near else lbfgs(objective, start, logged)
    scales, settled = np.ones(len(start)), 0
    for _ in range(_MOST_STEPS):
        (log_density,), (gradient,) = objective(position[None])
        curvature = _curvature(objective, position, scales)
        if not (np.isfinite(log_density) and np.isfinite(curvature + gradient).all()):
            step, unidentified = np.zeros(len(start)), np.zeros(len(start), bool)
            break
        free = ~logged | (np.abs(position - start) < _FARTHEST)
        diagonal = np.abs(np.diag(curvature))
        scales = np.where(diagonal > 1e-200, diagonal, 1.0) ** -0.5
        step, unidentified = _newton_step(gradient, curvature, scales, free)
        settled = settled + 1 if gradient @ step < _NEGLIGIBLE_GAIN else 0
        if settled > 2 or (near and gradient @ step < 1e-14):
            break
        longest = np.abs(step[logged]).max(initial=5)
        trials = position + np.outer(0.5 ** np.arange(30), step * 5 / longest)
        floor = log_density - 1e-13 * abs(log_density) if settled else log_density
        better = next((trial for trial in trials if objective(trial[None])[0][0] > floor), None)
        if better is None:
            break
        position = better
    travel = position - start
    long = np.abs(step) > 0.005 * (np.abs(travel) + np.abs(position))
    rounding = 1e-12 * (1 + abs(log_density))
    onward = objective((position + 5 * step)[None])[0][0] >= log_density - rounding
    diverging = np.where(long & ~unidentified & (settled > 0) & onward, np.sign(step), 0)
    far = logged & (np.abs(travel) >= (_FARTHEST if settled and not unidentified.any() else 15))
    diverging = np.where(far, np.sign(travel), diverging)
    saturated = ~logged & (np.abs(np.diag(curvature)) * position**2 < _NEGLIGIBLE_GAIN)
    saturated &= np.abs(position) > 1e-3 * np.abs(travel)
    if not diverging.any() and _is_plateau(objective, position, saturated):
        diverging = np.where(saturated, np.sign(position), 0)
    root = None if (normal := with_precision(position, curvature)) is None else normal.root
    return Optimum(position, float(log_density), root, diverging, unidentified & ~far, settled > 0)


def _is_plateau(objective: WithGradient, position: np.ndarray, chosen: np.ndarray) -> bool:
    """Whether the chosen coordinates are so far out that their gradient has rounded to zero."""
    here, farther, back = objective(position * np.where(chosen, np.c_[[1, 100, 1e-9]], 1))[0]
    return bool(farther > here - _NEGLIGIBLE_GAIN and back < here - 1e-3)


def _newton_step(
    gradient: np.ndarray, curvature: np.ndarray, scales: np.ndarray, free: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """An uphill step, whatever the Hessian's signs, and the coordinates in flat directions."""
    step, unidentified, scales = np.zeros(len(free)), np.zeros(len(free), bool), scales[free]
    eigenvalues, axes = np.linalg.eigh(curvature[np.ix_(free, free)] * np.outer(scales, scales))
    scores = (gradient[free] * scales) @ axes
    flat = (np.abs(eigenvalues) < _FLAT) & (np.abs(scores) < 1e-6)
    along_axes = np.where(flat, 0, scores / np.maximum(np.abs(eigenvalues), _FLAT))
    step[free] = scales * (axes @ along_axes)
    unidentified[free] = np.square(axes[:, flat]).sum(1) > 1e-6
    return step, unidentified
