"""Full-rank Gaussian variational inference, which MacKay (1995) calls ensemble learning.

The normal distribution on the unconstrained scale maximises the evidence lower bound, or minimises
the variational free energy, as in ADVI (Kucukelbir and others, 2017). Unlike in ADVI, the
expectation is over one fixed set of draws, so that L-BFGS can replace stochastic gradient ascent.
"""

from __future__ import annotations

import numpy as np

from bugs_cli.inference.joint import Joint
from bugs_cli.inference.normals import Normal, balanced_noise
from bugs_cli.inference.optimise import lbfgs

_MOST_DRAWS, _LEAST_DRAWS = 4000, 200
_WORK = 2e7  # rows of terms, for one value of the free energy
_PASSES = 5


def least_free_energy(joint: Joint, normal: Normal, rng: np.random.Generator) -> Normal | None:
    """Improve a normal approximation, or return None if none fits inside the support.

    Each pass works in the coordinates in which the last one's result is a standard normal.
    """
    count = max(min(int(_WORK / joint.gradient_cost), _MOST_DRAWS), _LEAST_DRAWS)
    noise = balanced_noise(count, joint.size, rng)
    for _ in range(20):
        log_densities, gradients = joint.gradient(normal.at(noise))
        if np.isfinite(log_densities).all() and np.isfinite(gradients).all():
            break
        normal = Normal(normal.mean, normal.root / 2)
    else:
        return None
    bound = log_densities.mean() - normal.log_normaliser
    # A start that is too wide has draws at which the gradient is large enough to overflow.
    for _ in range(20):
        narrower = Normal(normal.mean, normal.root / 2)
        better = joint.log_density(narrower.at(noise)).mean() - narrower.log_normaliser
        if not better > bound:
            break
        normal, bound = narrower, better
    for _ in range(_PASSES):
        normal, before = _improved(joint, normal, noise), bound
        bound = joint.log_density(normal.at(noise)).mean() - normal.log_normaliser
        if bound - before < 0.01:
            break
    return normal


def _improved(joint: Joint, normal: Normal, noise: np.ndarray) -> Normal:
    size = joint.size
    below, diagonal = np.tril_indices(size, -1), np.diag_indices(size)

    def unpack(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        root = np.diag(np.exp(parameters[size : 2 * size].clip(-50, 50)))
        root[below] = parameters[2 * size :]
        return parameters[:size], root

    def objective(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shift, root = unpack(rows[0])
        log_densities, gradients = joint.gradient(normal.at(shift + noise @ root.T))
        with np.errstate(all="ignore"):
            gradients = gradients @ normal.root
            products = gradients.T @ noise / len(noise)
            parts = [gradients.mean(0), products[diagonal] * root[diagonal] + 1, products[below]]
            bound = log_densities.mean() + np.log(root[diagonal]).sum()
        return np.array([bound]), np.concatenate(parts)[None]

    shift, root = unpack(lbfgs(objective, np.zeros(size * (size + 3) // 2), tolerance=1e-8))
    return Normal(normal.at(shift), normal.root @ root)
