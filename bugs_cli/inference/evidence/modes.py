"""Separate modes that no simple relabelling joins, as when a mixture's means are a and a + b."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import permutations

import numpy as np

from bugs_cli.inference.chains import Chains
from bugs_cli.inference.evidence.label_switching import Labellings
from bugs_cli.inference.joint import WithGradient, with_gradient
from bugs_cli.inference.labels.symmetries import Labels, transposition
from bugs_cli.inference.optimise import lbfgs
from bugs_cli.posterior.smoothness import smooth_and_rough

MOST_PERMUTED = 4  # labels
_APART = 5  # times the sum of two chains' standard deviations
_NEGLIGIBLE = 15.0  # a loss of log density


def separate_modes(labellings: Labellings, chains: Chains) -> list[list[int]]:
    """Sets of chains that are far from all the others, the most probable first."""
    joint = labellings.joint
    draws = joint.positions(chains.visits(joint.cells), np.random.default_rng(0))
    draws = draws.reshape(len(chains.chains), -1, joint.size)
    log_densities = [np.logaddexp.reduce(labellings.log_densities(own[::20])) for own in draws]
    draws = labellings.aligned(draws)[..., : joint.size - len(joint.rounded)]
    means, spreads = draws.mean(1), draws.std(1)
    modes: list[list[int]] = []
    for number, (mean, spread) in enumerate(zip(means, spreads, strict=True)):
        near = (np.abs(means - mean) <= _APART * (spreads + spread)).all(1)
        joined = [other for mode in modes if near[mode].any() for other in mode]
        modes = [*(mode for mode in modes if not near[mode].any()), [*joined, number]]
    modes.sort(key=lambda mode: -max(np.median(log_densities[number]) for number in mode))
    floor = min(log_densities[number].min() for number in modes[0]) - _NEGLIGIBLE - joint.size
    return [mode for mode in modes if any(log_densities[number].max() >= floor for number in mode)]


class PermutedStarts:
    """Starts more chains, with permuted labels and the continuous nodes that best fit those."""

    def __init__(self, labellings: Labellings, chains: Chains) -> None:
        self.labellings, self.joint, self.chains = labellings, labellings.joint, chains
        self.state = chains.pilot[0, -1]
        self.size = len(self.joint.cells)  # the state's continuous part
        recent = self.joint.positions(chains.pilot[0, ::20, : self.size])
        self.origin, self.floor = recent[-1], self.joint.log_density(recent).min() - _NEGLIGIBLE

    @cached_property
    def _given_labels(self) -> WithGradient | None:
        factors = self.chains.engine.factors
        if smooth_and_rough(factors, self.joint.plates)[1]:
            return None
        return with_gradient(factors, self.joint.transforms, self.chains.cells[self.size :])

    def explore(self, labels: Labels) -> bool:
        """Whether exchanging labels leads to another mode. If so, every order is tried."""
        orders = [transposition(labels.size, k) for k in labels.unexplained[: MOST_PERMUTED - 1]]
        if not self._send(labels, orders):
            return False
        if len(separate_modes(self.labellings, self.chains)) == 1:
            return False
        if labels.size <= MOST_PERMUTED:
            every = list(permutations(range(labels.size)))[1:]
            self._send(labels, [order for order in every if order not in orders])
        return True

    def _send(self, labels: Labels, orders: Sequence[tuple[int, ...]]) -> bool:
        states = [state for order in orders if (state := self._start(labels, order)) is not None]
        self.chains.extend(states)
        return bool(states)

    def _start(self, labels: Labels, order: tuple[int, ...]) -> np.ndarray | None:
        if (given_labels := self._given_labels) is None:
            return None
        state = labels.permuted(self.state, order)

        def objective(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return given_labels(np.concatenate([rows[0], state[self.size :]])[None])

        if not np.isfinite(objective(self.origin[None])[0][0]):
            return None
        position = lbfgs(objective, self.origin)[None]
        state[: self.size] = self.joint.values(position)[0]
        return state if self.joint.log_density(position)[0] > self.floor else None
