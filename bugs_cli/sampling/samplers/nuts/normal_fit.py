"""The normal distribution that the warm-up's draws and gradients fit, if they fit it closely."""

from __future__ import annotations

import math

import numpy as np

from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.routines import Floats, record
from bugs_cli.sampling import tuning
from bugs_cli.sampling.samplers.nuts.density import Density
from bugs_cli.sampling.samplers.nuts.mass_adaptation import Estimate

_WIDEST_RANGE = 1e10  # of the variances; beyond it the root and its inverse would lose digits


@record
class FittedNormal:
    """The distribution of centre + scales * (root z), where z is standard normal."""

    centre: Floats
    scales: Floats
    root: Floats  # symmetric, with rows and columns padded like the vectors
    inverse_root: Floats
    is_close: Floats  # one cell
    has_room: int  # if not, the arrays have no cells


def new_normal(arena: Arena, density: Density, cost: int) -> FittedNormal:
    """It has room if a product with a full matrix costs little beside a gradient."""
    is_cheap = density.size * density.n <= cost + tuning.ROTATION_ALLOWANCE
    n = density.n if is_cheap and density.size < tuning.MASS_SIZE else 0
    (centre, scales), (root, inverse) = arena.allocate_aligned(2, n), arena.allocate(2, n, n)
    arena.values[scales] = 1.0
    return FittedNormal(centre, scales, root, inverse, arena.allocate(1), int(n > 0))


def fit_normal(
    memory: np.ndarray, fit: FittedNormal, draws: np.ndarray, gradients: np.ndarray, found: Estimate
) -> float:
    """Returns the misfit, or NaN if none can be made.

    That is the most variance that it leaves unexplained in any coordinate of the whitened gradient.
    """
    memory[fit.is_close] = 0
    if not fit.has_room or found.spectrum is None:
        return math.nan
    (variances, vectors), scales, (count, size) = found.spectrum, found.scales, draws.shape
    if variances[-1] > _WIDEST_RANGE * variances[0]:
        return math.nan
    root, inverse = ((vectors * variances**power) @ vectors.T for power in (0.5, -0.5))
    forces = (gradients * scales) @ root
    # The gradients average 0 over the target, so their mean says how far that of the draws is off.
    centre = (draws.sum(0) + scales * (root @ forces.sum(0))) / count
    forces += ((draws - centre) / scales) @ inverse
    if (misfit := float((forces * forces).sum(0).max() / count)) < tuning.ROTATION_MISFIT:
        memory[fit.centre[:size]], memory[fit.scales[:size]] = centre, scales
        memory[fit.root[:size, :size]], memory[fit.inverse_root[:size, :size]] = root, inverse
        memory[fit.is_close] = 1
    return misfit
