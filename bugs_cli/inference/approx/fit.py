"""A posterior approximated by its mode, by Laplace's method, or by variational inference.

Laplace's method (Tierney and Kadane, 1986) is applied on the unconstrained scale. Where the model
has precisions of normal effects, it is applied in two levels, as `evidence_framework` describes.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from bugs_cli.errors import BugsError, Notice
from bugs_cli.files.values import Values
from bugs_cli.graph.plates import Plate
from bugs_cli.inference.approx import importance
from bugs_cli.inference.approx.evidence_framework import EvidenceFramework, Hyperparameter
from bugs_cli.inference.approx.newton import is_ill_scaled, refine
from bugs_cli.inference.approx.objectives import (
    likelihood_of,
    require_likelihood,
    why_no_likelihood,
    without_missing_elements,
)
from bugs_cli.inference.approx.variational import least_free_energy
from bugs_cli.inference.caveats import tricks, unknown_constants, vague_priors
from bugs_cli.inference.chains import Chains
from bugs_cli.inference.joint import Joint, in_bounds
from bugs_cli.inference.labels.symmetries import Search
from bugs_cli.inference.normals import Normal, fit_normal
from bugs_cli.inference.optimise import Optimum, maximise
from bugs_cli.inference.prior_mass import prior_mass
from bugs_cli.inference.requirements import improper_priors, require_joint
from bugs_cli.jit.ir.definitions import mark_reads
from bugs_cli.posterior.factors import Factors
from bugs_cli.posterior.smoothness import smooth_and_rough, split_by_mask
from bugs_cli.sampling.engine import Engine
from bugs_cli.wording import listed

_SAMPLE = "sample the posterior with 'pybugs run'"
_SHORT_BURNIN = 200
_SAME_LOG_DENSITY = 0.01
_MOST_REFITTED = 300  # coordinates whose axes a short run can show


@dataclass
class Approximation:
    joint: Joint
    normal: Normal | None
    figures: dict[str, float]  # under their keys in the JSON output
    check: importance.Check | None = None
    mode: np.ndarray | None = None  # values of the joint's cells
    infinite: list[str] = field(default_factory=list)
    hyperparameters: list[Hyperparameter] = field(default_factory=list)


class Approximator:
    """Approximates one model's posterior. A search begins at the start of each of `inits`."""

    def __init__(self, engine: Engine, inits: Sequence[Values], seed: int) -> None:
        require_joint(engine, "joint density to approximate")
        own, for_chains = np.random.SeedSequence([seed, 2]).spawn(2)
        self.engine, self.rng = engine, np.random.default_rng(own)
        self.chains = Chains(engine, inits, for_chains, _SHORT_BURNIN)
        self._starts = [chain.memory.copy() for chain in self.chains.chains]
        self.notices: list[Notice] = []

    def mode(self, with_prior: bool = True) -> Approximation:
        """The posterior mode of the nodes as the model writes them, or the maximum likelihood."""
        graph = self.engine.graph
        if not with_prior:
            require_likelihood(self.engine)
        likelihood = likelihood_of(self.engine)
        factors, plates = without_missing_elements(self.engine)
        if not with_prior:
            factors, plates = likelihood, _read_by(likelihood, plates)
        joint = self._joint(factors, plates, jacobian=False)
        optimum = self._maximum(joint)
        figures = {"log_likelihood": math.nan}
        if why := why_no_likelihood(self.engine):
            message = f"there is no log likelihood, because {why.message}"
            self.notices.append(replace(why, message=message, severity="note"))
        else:
            fit = Joint(likelihood, plates, self.chains.visits, jacobian=False)
            figures["log_likelihood"] = float(fit.log_density(optimum.position[None])[0])
            self.notices += tricks(graph, "the log likelihood")
        limit = np.where(_logged(joint, optimum.position), 800.0, math.inf)
        far = np.where(
            optimum.diverging == 0, optimum.position, np.copysign(limit, optimum.diverging)
        )
        reached, limits = joint.values(optimum.position[None]), joint.values(far[None])[0]
        values = np.where(np.isnan(limits), reached[0], limits)
        found = Approximation(joint, optimum.normal(), figures, mode=values)
        found.infinite = self._names(joint.cells[np.isinf(values)])
        self._explain_mode(joint, optimum, found.infinite, with_prior)
        if found.normal:
            target = Joint(factors, plates, self.chains.visits)
            ratios = importance.log_ratios(target, found.normal, self.rng)
            found.check = self._checked(ratios, self._log_prior_mass() if with_prior else math.nan)
        return found

    def laplace(self) -> Approximation:
        joint = self._joint(self.engine.factors, self.engine.roles.free)
        normal, log_integral, hyperparameters = self._at_peak(joint)
        mass = self._log_prior_mass()
        check = self._checked(importance.log_ratios(joint, normal, self.rng), mass)
        self._qualify_evidence(joint, normal, mass)
        figures = {"log_evidence": log_integral - mass}
        return Approximation(joint, normal, figures, check, hyperparameters=hyperparameters)

    def variational(self) -> Approximation:
        joint = self._joint(self.engine.factors, self.engine.roles.free)
        try:
            start = self._at_peak(joint)[0]
        except BugsError:
            if improper_priors(self.engine):
                raise  # the posterior may be improper too, and the free energy has no minimum
            start = Normal(self._origins(joint)[0], 0.1 * np.eye(joint.size))
        if (normal := least_free_energy(joint, start, self.rng)) is None:
            message = "no normal distribution fits inside the values that the model allows"
            raise BugsError(message, hint=_SAMPLE)
        mass, ratios = self._log_prior_mass(), importance.log_ratios(joint, normal, self.rng)
        with np.errstate(invalid="ignore"):
            se = math.nan if math.isnan(mass) else float(ratios.std()) / math.sqrt(len(ratios))
        figures = {"bound": float(ratios.mean()) - mass, "bound_se": se}
        check = self._checked(ratios, mass)
        self._qualify_evidence(joint, normal, mass)
        return Approximation(joint, normal, figures, check)

    def _joint(self, factors: Factors, plates: Sequence[Plate], jacobian: bool = True) -> Joint:
        joint = Joint(factors, plates, self.chains.visits, jacobian)
        _, rough = smooth_and_rough(joint.factors, joint.plates)
        for plate in (*joint.kept, *rough):
            why = "is discrete and cannot be summed out"
            if plate in rough:
                why = "makes the density jump, through a step, an index or a bound"
            message = f"the posterior cannot be approximated, because {plate.first_node} {why}"
            raise BugsError(message, plate.statement.span, hint=_SAMPLE)
        if not joint.size:
            raise BugsError("the data bear on no continuous unknown to approximate", hint=_SAMPLE)
        return joint

    def _origins(self, joint: Joint) -> np.ndarray:
        """The distinct starting positions. Initial values that are given in full give repeats."""
        origins = joint.positions(np.array([memory[joint.cells] for memory in self._starts]))
        return origins[np.sort(np.unique(origins, axis=0, return_index=True)[1])]

    def _names(self, cells: np.ndarray) -> list[str]:
        return [self.engine.graph.name_at(cell) for cell in cells]

    def _maximum(self, joint: Joint) -> Optimum:
        origins = self._origins(joint)
        optima = [maximise(joint.gradient, u, _logged(joint, u)) for u in origins]
        best = max(optima, key=lambda optimum: optimum.log_density)
        first = best.normal() if best.converged else None
        roughs = self._rough_fits(joint, first, [optimum.normal() for optimum in optima])
        refined = [optimum for rough in roughs if (optimum := refine(joint.gradient, rough))]
        if any(
            not optimum.log_density < best.log_density - _SAME_LOG_DENSITY for optimum in refined
        ):
            optima, best = refined, max(refined, key=lambda optimum: optimum.log_density)
        if not math.isfinite(best.log_density):
            raise BugsError("the density cannot be computed at the initial values", hint=_SAMPLE)
        if not best.diverging.any():
            self._compare_peaks([optimum.log_density for optimum in optima if optimum.converged])
        return best

    def _rough_fits(
        self, joint: Joint, best: Normal | None, every: Iterable[Normal | None]
    ) -> list[Normal]:
        """Axes for further searches, if the nodes' scales may have misled the first ones."""
        if best is not None and not is_ill_scaled(best):
            return []
        found = [normal for normal in every if normal is not None]
        if best is None and joint.size <= _MOST_REFITTED:
            with suppress(BugsError):
                draws = joint.positions(self.chains.visits(joint.cells))
                if np.isfinite(draws).all():
                    first = np.split(draws, len(self.chains.chains))[0]
                    found.append(fit_normal(first[::2], first[1::2]))
        return found

    def _compare_peaks(self, maxima: list[float]) -> None:
        if maxima and max(maxima) - min(maxima) > _SAME_LOG_DENSITY:
            message = f"there are several peaks; this is the best that {len(maxima)} starts found"
            self.notices.append(Notice(message, hint="try more --starts, or other initial values"))

    def _explain_mode(
        self, joint: Joint, optimum: Optimum, infinite: list[str], prior: bool
    ) -> None:
        what = "posterior mode" if prior else "maximum of the likelihood"
        edge = [n for n in self._names(joint.owners[optimum.diverging != 0]) if n not in infinite]
        if infinite:
            message = f"the {what} runs off to infinity, in {listed(infinite)}"
            hint = (
                "a covariate may separate the outcomes, or a variance may shrink to nothing; "
                "a prior that bounds the node, or sampling, gives a usable answer"
            )
            self.notices.append(Notice(message, hint=hint))
        if edge:
            message = f"the {what} is at the edge of the range of {listed(edge)}"
            self.notices.append(Notice(message, hint=f"try --method laplace, or {_SAMPLE}"))
        if optimum.diverging.any():
            return
        if optimum.unidentified.any():
            names = listed(self._names(joint.owners[optimum.unidentified]))
            self.notices.append(Notice(f"the {what} is not unique: other {names} do as well"))
        elif not optimum.converged or optimum.normal() is None:
            message = f"the search for the {what} did not settle; the density may have a kink there"
            self.notices.append(Notice(message))

    def _at_peak(self, joint: Joint) -> tuple[Normal, float, list[Hyperparameter]]:
        """Laplace's normal distribution, and the log of the integral that it implies."""
        origins = self._origins(joint)
        framework = EvidenceFramework(self.engine, joint, origins[0])
        if framework.governed:
            fits = [fit for u in origins if (fit := framework.fit(u, _logged(joint, u)))]
            first = max(fits, key=lambda fit: fit[1])[0] if fits else None
            roughs = self._rough_fits(joint, first, [normal for normal, _ in fits])
            again = (framework.fit(r.mean, _logged(joint, r.mean), r) for r in roughs)
            fits = [fit for fit in again if fit] or fits
            if fits:
                self._compare_peaks([log_integral for _, log_integral in fits])
                best, log_integral = max(fits, key=lambda fit: fit[1])
                return best, log_integral, framework.report(best)
        optimum = self._maximum(joint)
        if (normal := optimum.normal()) is None:
            loose = self._names(joint.owners[(optimum.diverging != 0) | optimum.unidentified])
            how = "keeps rising" if optimum.diverging.any() else "is level"
            why = f": it {how} along {listed(loose)}" if loose else ""
            message = f"the posterior has no peak to fit a normal distribution to{why}"
            raise BugsError(message, hint=f"give the nodes proper priors, or {_SAMPLE}")
        if framework.governed:
            message = "the precisions have no most probable values, so this is the joint peak"
            self.notices.append(Notice(message))
        return normal, optimum.log_density - normal.log_normaliser, []

    def _log_prior_mass(self) -> float:
        """The log of the prior's integral. For an improper prior it and the evidence are NaN."""
        for plate in improper_priors(self.engine):
            message = f"there is no evidence, because the prior of {plate.first_node} is improper"
            self.notices.append(Notice(message, plate.statement.distribution.span, severity="note"))
            return math.nan
        for doubt in self.engine.graph.meanings.doubts:
            message = (
                f"there is no evidence, because the model does not tell whether {doubt.message}"
            )
            self.notices.append(replace(doubt, message=message, severity="note"))
            return math.nan
        mass = prior_mass(self.engine, self.rng)
        self.notices += mass.notices
        return mass.log

    def _checked(self, ratios: np.ndarray, log_prior_mass: float) -> importance.Check:
        check = importance.check(ratios)
        if not check.good:
            message = (
                f"the approximation is poor: {check.draws} draws from it are worth "
                f"{check.effective_draws:.0f}, and their Pareto k is {check.pareto_k:.2f}"
            )
            self.notices.append(Notice(message, hint=_SAMPLE))
        se = math.nan if math.isnan(log_prior_mass) else check.se
        return check._replace(log_evidence=check.log_evidence - log_prior_mass, se=se)

    def _qualify_evidence(self, joint: Joint, normal: Normal, log_prior_mass: float) -> None:
        if math.isnan(log_prior_mass):
            return
        values = joint.values(normal.at(self.rng.standard_normal((200, joint.size))))
        column = {cell: k for k, cell in enumerate(joint.cells)}
        self.notices += unknown_constants(self.engine.graph)
        self.notices += vague_priors(
            joint.plates, lambda cells: values[:, [column[c] for c in cells]]
        )
        all_continuous = len(self.chains.cells) == len(joint.cells)
        states = values[None] if all_continuous else self.chains.draw(20)
        if symmetry := next(Search(self.engine, self.chains.cells, states).symmetries(), None):
            name = symmetry.variable.name
            message = f"this covers one labelling of {name}, so its evidence lacks the others"
            self.notices.append(Notice(message, hint="'pybugs evidence' counts them all"))


def _logged(joint: Joint, position: np.ndarray) -> np.ndarray:
    """Which coordinates are not simply the values of nodes."""
    moved = position + 0.123
    values = dict(zip(joint.cells, joint.values(moved[None])[0], strict=True))
    return np.array([values[owner] for owner in joint.owners]) != moved


def _read_by(factors: Factors, plates: Sequence[Plate]) -> list[Plate]:
    """The nodes that the terms depend on, and those that bound them."""
    read = mark_reads([*factors.kernels, *factors.definitions], factors.arena.mask())
    read |= factors.arena.mask(*(p.heads for p in plates if p.distribution.discrete))
    count = -1
    while count < (count := int(read.sum())):
        read |= in_bounds(factors, split_by_mask(plates, read)[1])
    return split_by_mask(plates, read)[1]
