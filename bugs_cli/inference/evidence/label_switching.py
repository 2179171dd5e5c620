"""Integrating over every labelling of a mixture, from chains that may visit only some.

The target and the proposal are each summed over a group of relabellings, in the manner of
Frühwirth-Schnatter (2004), though the priors need not be exchangeable. The ratio of the two sums is
the same in every labelling, whether or not the modes overlap, and their integrals keep their ratio.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from bugs_cli.inference.joint import Joint
from bugs_cli.inference.labels.symmetries import Move, closure
from bugs_cli.inference.normals import Mixture, Normal, fit_normal
from bugs_cli.posterior.evaluate import possible

MOST_LABELLINGS = 720
_VALUES_AT_ONCE = 20_000_000


def group_of(generators: Sequence[Move], size: int) -> list[Move] | None:
    """Every product of the moves, the identity first, unless there are too many."""
    found = closure(
        [Move.identity(size)], lambda move: map(move.then, generators), MOST_LABELLINGS + 1
    )
    return found if len(found) <= MOST_LABELLINGS else None


class Labellings:
    def __init__(self, joint: Joint, group: list[Move], some: np.ndarray) -> None:
        """`some` are a few positions from the posterior."""
        self.joint, self.group, self.exchangeable = joint, group, False
        log_densities = self.log_densities(some)
        self.exchangeable = bool(np.allclose(log_densities, log_densities[0], rtol=1e-9, atol=1e-7))

    def images(self, positions: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The positions in each labelling, and the log Jacobian of each relabelling.

        The log Jacobian is -inf where a relabelled value is outside the range of its prior.
        """
        yield positions, np.zeros(len(positions))
        if len(self.group) == 1:
            return
        joint = self.joint
        values, log_jacobians = joint.values(positions), joint.log_jacobian(positions)
        for move in self.group[1:]:
            moved = move(values)
            image = joint.positions(moved)
            with np.errstate(invalid="ignore"):
                inside = np.isclose(joint.values(image), moved, rtol=1e-6, atol=1e-12).all(1)
                volumes = possible(
                    np.where(inside, log_jacobians - joint.log_jacobian(image), -np.inf)
                )
            yield np.where(inside[:, None], image, positions), volumes

    def log_densities(self, positions: np.ndarray) -> np.ndarray:
        """The log joint density, as (labellings, positions)."""
        if self.exchangeable:
            return np.tile(self.joint.log_density(positions), (len(self.group), 1))
        return np.array(
            [self.joint.log_density(u) + volume for u, volume in self.images(positions)]
        )

    def proposed(self, proposal: Mixture | Normal, positions: np.ndarray) -> np.ndarray:
        return np.array([proposal.log_density(u) + volume for u, volume in self.images(positions)])

    def aligned(self, draws: np.ndarray) -> np.ndarray:
        """The (chains, draws, coordinates), with each draw relabelled to be like the others."""
        if len(self.group) == 1:
            return draws
        draws = draws[:, :: -(-draws.size * len(self.group) // _VALUES_AT_ONCE)]
        pairs = list(self.images(draws.reshape(-1, draws.shape[2])))
        recent = draws[0, -50:]
        guide = Normal(recent[-1], np.diag(recent.std(0) + 1e-12))
        for _ in range(5):
            best = np.argmax([guide.log_density(u) + volume for u, volume in pairs], axis=0)
            chosen = pairs[0][0].copy()
            for number, (image, _) in enumerate(pairs):
                chosen[best == number] = image[best == number]
            guide = fit_normal(chosen[::2], chosen[1::2])
        return chosen.reshape(draws.shape)

    @cached_property
    def _products(self) -> np.ndarray:
        numbers = {move.key: number for number, move in enumerate(self.group)}
        return np.array([[numbers[a.then(b).key] for a in self.group] for b in self.group])

    def weights(self, log_densities: np.ndarray, aligning: np.ndarray) -> np.ndarray:
        """Importance weights that make one chain's draws stand for all the labellings.

        `aligning` is the number of the move that aligns each draw. The chain has visited each
        labelling in some proportion other than its true share, so the shares and the weights are
        estimated in turn until they agree.
        """
        if self.exchangeable:
            return np.ones(log_densities.shape[1])
        shares = np.exp(
            np.take_along_axis(log_densities, self._products[:, aligning], 0)
            - np.logaddexp.reduce(log_densities)
        )
        inverses = (self._products == 0).argmax(0)
        visits = np.bincount(inverses[aligning], minlength=len(self.group))
        shares, visits = np.nan_to_num(shares[visits > 0]), visits[visits > 0]
        weights = np.ones(log_densities.shape[1])
        for _ in range(50):
            weights = 1 / np.maximum(
                (visits / np.maximum(shares @ weights, 1e-300)) @ shares, 1e-300
            )
            weights /= weights.max()
        return weights / weights.mean()

    def better(self, positions: np.ndarray) -> Move | None:
        """A relabelling under which one chain's draws are clearly more probable."""
        if self.exchangeable:
            return None
        typical = np.median(self.log_densities(positions), axis=1)
        return self.group[typical.argmax()] if typical.max() > typical[0] + math.log(4) else None
