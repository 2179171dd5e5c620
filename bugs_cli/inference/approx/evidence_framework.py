"""The evidence framework (MacKay, 1992), also known as type II maximum likelihood.

The joint mode of weights and their precision is often at weights of zero, and stands for little of
the posterior's mass. So the other unknowns are integrated out by Laplace's method, and the
precisions are set to the mode of what is left. MacKay finds that mode by re-estimation formulas;
here it is found numerically, so that the precisions can have any prior.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.inference.approx.newton import refine
from bugs_cli.inference.joint import Joint
from bugs_cli.inference.normals import Normal
from bugs_cli.inference.optimise import Optimum, lbfgs, maximise, with_precision
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.expressions import cell
from bugs_cli.jit.ir.programs import assign
from bugs_cli.jit.traced import flatten, node_of, read
from bugs_cli.library.distributions import continuous
from bugs_cli.posterior.evaluate import Probe
from bugs_cli.sampling.engine import Engine
from bugs_cli.wording import listed

_LONGEST_VARIABLE = 20  # more precisions than this are effects in their own right
_STEP = 0.02  # in a precision's coordinate


class Hyperparameter(NamedTuple):
    node: str
    value: float  # the most probable, on the scale of its logarithm
    governs: str
    nodes: int  # how many it governs
    well_determined: float  # among the parameters that it governs, or by the data that it governs


class EvidenceFramework:
    """Finds the hyperparameters, which scale the precisions of normal nodes, and fits them."""

    def __init__(self, engine: Engine, joint: Joint, start: np.ndarray) -> None:
        self.joint, self.graph = joint, engine.graph
        arena, logic = engine.arena, engine.factors.logic
        discrete = join(p.unknown_cells for p in engine.roles.free if p.distribution.discrete)
        self.plates: list[Plate] = []
        in_precisions, in_means = arena.mask(), arena.mask()
        for plate in (*engine.roles.free, *engine.roles.observed):
            if isinstance(plate.distribution, continuous.Normal):
                mean, precision = map(logic.parents, plate.params)
                in_means |= mean
                if precision[joint.cells].any() and not (mean | precision)[discrete].any():
                    in_precisions |= precision
                    self.plates.append(plate)
        self.heads = join(plate.heads for plate in self.plates)
        self.governed: dict[int, np.ndarray] = {}  # from coordinates to masks of the plates' rows
        if not self.plates:
            return
        found = arena.allocate(2, len(self.heads))
        kernels, ends = [], np.cumsum([plate.count for plate in self.plates])
        for plate, cells in zip(self.plates, np.split(found, ends, axis=1), strict=False):
            mean, precision = plate.params
            for own, value in zip(cells, (precision, read(arena, plate.cells) - mean), strict=True):
                kernels.append(assign(plate.count, cell(own), flatten(node_of(value), own.shape)))
        self._probe = Probe(arena, logic.complete(kernels).program(), joint.cells, found)
        candidates = in_precisions & ~in_means
        candidates[self.heads] = False
        self._choose(candidates, start)

    def _precisions_and_residuals(self, positions: np.ndarray) -> list[np.ndarray]:
        return np.split(self._probe(self.joint.values(positions)), 2, axis=1)

    def _choose(self, candidates: np.ndarray, start: np.ndarray) -> None:
        """Keep the candidates that multiply every precision that depends on them by one factor."""
        for plate in self.joint.plates:
            if plate.variable.size > _LONGEST_VARIABLE or plate.distribution.axes:
                continue
            for k in np.flatnonzero(
                np.isin(self.joint.owners, plate.heads[candidates[plate.heads]])
            ):
                moved = start + 0.1 * (np.arange(len(start)) == k)
                before, after = self._precisions_and_residuals(np.array([start, moved]))[0]
                factors = (after / before)[after != before]
                if len(factors) and np.allclose(factors, factors[0], rtol=1e-9):
                    self.governed[int(k)] = after != before
        if len(self.governed) == len(start):
            self.governed = {}

    def fit(
        self, start: np.ndarray, logged: np.ndarray, rough: Normal | None = None
    ) -> tuple[Normal, float] | None:
        """The normal approximation and its log evidence, or None if either level has no maximum.

        With a `rough` fit, the searches go along its axes.
        """
        outer = np.array(list(self.governed))
        inner = np.setdiff1d(np.arange(len(start)), outer)
        axes = None if rough is None else np.linalg.qr(rough.root[inner].T).R.T

        def given(values: np.ndarray, origin: np.ndarray, near: bool) -> tuple[Optimum, float]:
            def objective(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
                positions = np.empty((len(rows), len(start)))
                positions[:, outer], positions[:, inner] = values, rows
                log_densities, gradients = self.joint.gradient(positions)
                return log_densities, gradients[:, inner]

            optimum = None if axes is None else refine(objective, Normal(origin, axes))
            optimum = optimum or maximise(objective, origin, logged[inner], near)
            normal = optimum.normal()
            return optimum, optimum.log_density - normal.log_normaliser if normal else -np.inf

        best = given(start[outer], start[inner], near=False)
        steps = _STEP * np.eye(len(outer))

        def marginal(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            nonlocal best
            optimum, log_density = found = given(rows[0], best[0].position, near=True)
            if not np.isfinite(log_density):
                return np.array([log_density]), np.zeros_like(rows)
            best = found if log_density > best[1] else best
            around = [given(rows[0] + s / 10, optimum.position, True)[1] for s in (*steps, *-steps)]
            above, below = np.split(np.array(around), 2)
            with np.errstate(invalid="ignore"):
                return np.array([log_density]), ((above - below) * 5 / _STEP)[None]

        values = lbfgs(marginal, start[outer], np.ones(len(outer), bool), 1e-11)
        optimum, log_density = given(values, best[0].position, near=True)
        ahead, behind = (
            [marginal((values + step)[None])[1][0] for step in side] for side in (steps, -steps)
        )
        curvature = (np.array(behind) - ahead) / (2 * _STEP)
        within = optimum.normal()
        if within is None or not np.isfinite(curvature).all():
            return None
        if (spread := with_precision(values, (curvature + curvature.T) / 2)) is None:
            return None
        moved = [given(values + s, optimum.position, True)[0].position for s in (*steps, *-steps)]
        sensitivity = np.subtract(*np.split(np.array(moved), 2)).T / (2 * _STEP)
        mean, root = np.empty(len(start)), np.zeros((len(start), len(start)))
        mean[outer], mean[inner] = values, optimum.position
        root[np.ix_(outer, outer)], root[np.ix_(inner, inner)] = spread.root, within.root
        root[np.ix_(inner, outer)] = sensitivity @ spread.root
        return Normal(mean, root), log_density - spread.log_normaliser

    def report(self, normal: Normal) -> list[Hyperparameter]:
        """Each hyperparameter with MacKay's gamma, the number of well-determined parameters."""
        if not self.governed:
            return []
        precisions = self._precisions_and_residuals(normal.mean[None])[0][0]
        variances, reach = np.zeros(len(self.heads)), normal.difference_step
        for k in np.setdiff1d(np.arange(len(normal.mean)), list(self.governed)):
            step = reach * normal.root[:, k]
            ahead, behind = self._precisions_and_residuals(normal.mean + np.array([step, -step]))[1]
            variances += np.square((ahead - behind) / (2 * reach))
        shares, observed = precisions * variances, self.graph.arena.known[self.heads]
        values = dict(zip(self.joint.cells, self.joint.values(normal.mean[None])[0], strict=True))
        found = []
        for k, rows in self.governed.items():
            effects = rows & ~observed
            gamma = (1 - shares[effects]).sum() if effects.any() else shares[rows].sum()
            rows, owner = effects if effects.any() else rows, self.joint.owners[k]
            names = listed(
                p.variable.name for p in self.plates if np.isin(p.heads, self.heads[rows]).any()
            )
            node = self.graph.name_at(owner)
            found.append(
                Hyperparameter(node, float(values[owner]), names, int(rows.sum()), float(gamma))
            )
        return found
