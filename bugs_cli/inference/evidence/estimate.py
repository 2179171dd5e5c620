"""The evidence, or marginal likelihood, of a model by bridge sampling.

As in Gronau and others (2017), a proposal is fitted to some draws on the unconstrained scale and
bridged to the others. Here the proposal is a mixture of normals, discrete nodes are summed out,
every labelling of a mixture is counted, and separate modes are integrated one by one.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bugs_cli.analysis.diagnostics import normal_scores, scale_reduction, split
from bugs_cli.errors import BugsError, Notice
from bugs_cli.files.values import Values
from bugs_cli.inference.caveats import unknown_constants, vague_priors
from bugs_cli.inference.chains import Chains
from bugs_cli.inference.evidence.bridge import Bridge, bridge
from bugs_cli.inference.evidence.label_switching import MOST_LABELLINGS, Labellings, group_of
from bugs_cli.inference.evidence.modes import MOST_PERMUTED, PermutedStarts, separate_modes
from bugs_cli.inference.joint import Joint
from bugs_cli.inference.labels.symmetries import Move, Search, Symmetry
from bugs_cli.inference.normals import fit_mixture
from bugs_cli.inference.prior_mass import prior_mass
from bugs_cli.inference.requirements import require_evidence
from bugs_cli.jit.grouping import join
from bugs_cli.posterior.supports import support_of
from bugs_cli.sampling.engine import Engine
from bugs_cli.wording import listed

ENOUGH = (0.015, 0.02, 0.04, 0.1)  # the standard error that ends each round but the last
LARGEST_ERROR = 0.3
LEAST_DRAWS = 200  # from each chain
_MOST_WORK = 1e9  # rows of terms in a round, past which no longer one is begun
_MOST_STORED = 50_000_000
_LEAST_OVERLAP = 50
_MOST_STRAYS = 0.01
_RHAT_LIMIT = 1.05


class Evidence(NamedTuple):
    log_evidence: float
    se: float
    reliable: bool
    draws: int  # from the posterior, in the final estimate; 0 if the value is an exact sum
    labellings: int
    notices: list[Notice]


class _Round(NamedTuple):
    bridge: Bridge
    doubts: list[str]
    draws: int


def estimate_evidence(
    engine: Engine, inits: Sequence[Values], seed: int, burnin: int, iterations: int, thin: int = 1
) -> Evidence:
    """Run a chain for each of `inits`, and double the `iterations` until the error is small."""
    require_evidence(engine)
    own, for_chains = np.random.SeedSequence([seed, 1]).spawn(2)
    rng = np.random.default_rng(own)
    mass = prior_mass(engine, rng)
    notices = [*mass.notices, *unknown_constants(engine.graph)]
    chains = Chains(engine, inits, for_chains, burnin)
    joint = Joint(engine.factors, engine.roles.free, chains.visits)
    notices += chains.notices
    if not joint.size:
        (exact,) = joint.log_density(np.empty((1, 0)))
        return Evidence(float(exact) - mass.log, mass.se, mass.se < LARGEST_ERROR, 0, 1, notices)

    search = Search(engine, chains.cells, chains.pilot)
    labellings, doubts = _labellings(joint, chains, list(search.symmetries()))
    notices += vague_priors(joint.plates, chains.visits)
    explored = []
    if not joint.kept:
        starts = PermutedStarts(labellings, chains)
        explored = [s for s in search.labels if len(s.columns) > s.size and starts.explore(s)]
    modes = separate_modes(labellings, chains)
    count = len(range(0, iterations, thin))
    parts = [_integrate(labellings, chains.only(mode), count, thin, rng) for mode in modes]

    logs, errors, _ = np.array([part.bridge for part in parts]).T
    if np.isnan(logs[0]):
        raise BugsError(
            "the evidence could not be estimated: no normal distribution comes near the posterior",
            hint="see with 'pybugs run' whether the chains converge",
        )
    total = float(np.logaddexp.reduce(np.where(np.isnan(logs), -np.inf, logs)))
    shares = np.exp(logs - total)
    se = math.hypot(*(shares * errors)[shares > 0], mass.se)
    counted = [part for part, share in zip(parts, shares, strict=True) if not share < 0.001]
    if len(counted) > 1 and (len(explored) != 1 or explored[0].size > MOST_PERMUTED):
        doubts.append(f"it adds up {len(counted)} separate modes, and there may be more")
    doubts += dict.fromkeys(doubt for part in counted for doubt in part.doubts)
    doubts += [f"its standard error is above {LARGEST_ERROR}"] if se > LARGEST_ERROR else []
    if doubts:
        hint = "more chains, a longer burn-in or more iterations may help"
        notices.append(Notice("this evidence cannot be trusted", notes=tuple(doubts), hint=hint))
    notices += [notice for notice in chains.notices if notice not in notices]
    draws = sum(part.draws for part in parts)
    found = len(labellings.group) * (len(counted) if explored else 1)
    return Evidence(total - mass.log, se, not doubts, draws, found, notices)


def _at_an_end(joint: Joint, values: np.ndarray) -> np.ndarray:
    """The rows in which a node that keeps no logarithm has rounded to an end of its range."""
    found = np.zeros(len(values), bool)
    ends = np.cumsum([plate.unknown_cells.size for plate in joint.plates])
    for plate, own in zip(joint.plates, np.hsplit(values, ends), strict=False):
        if not any(plate.coded):
            support = support_of(plate, joint.factors.logic.intervals)
            found |= (np.minimum(own - support.lower, support.upper - own) < 1e-299).any(1)
    return found


def _integrate(
    labellings: Labellings, chains: Chains, count: int, thin: int, rng: np.random.Generator
) -> _Round:
    """Integrate over the mode that the chains are in, in rounds of ever more draws."""
    joint, width, group = labellings.joint, len(chains.chains), len(labellings.group)
    cells, window = join([joint.cells, joint.window.cells]), joint.window
    most = _MOST_STORED // (width * max(len(cells), group))
    count = max(min(count, most), LEAST_DRAWS)
    work = joint.cost * (1 if labellings.exchangeable else group)
    work += group * joint.size**2 // 4 + 20 * len(chains.cells)

    strays, losses = [], []

    def draw() -> np.ndarray:
        states = chains.draw(count, thin, cells).reshape(width * count, -1)
        values, counts = np.hsplit(states, [len(joint.cells)])
        strays.append(((counts < window.lower) | (counts > window.upper)).any(1).mean())
        losses.append(_at_an_end(joint, values).mean())
        return joint.positions(values, rng).reshape(width, count, joint.size)

    earlier, doublings = draw(), 0
    while True:
        found = _estimate(labellings, earlier, later := draw(), rng)
        costly = 2 * count * width * work > _MOST_WORK or 2 * count > most
        if costly or doublings == len(ENOUGH):
            break
        if found.bridge.se <= ENOUGH[doublings] and not found.doubts:
            break
        earlier, count, doublings = np.hstack([earlier, later]), 2 * count, doublings + 1
    if np.mean(strays) > _MOST_STRAYS:
        found.doubts.append("some counts wandered outside the range over which they were summed")
    if np.mean(losses) > _MOST_STRAYS:
        found.doubts.append("many draws have rounded to the end of their range, such as 0")
    return found


def _labellings(
    joint: Joint, chains: Chains, found: list[Symmetry]
) -> tuple[Labellings, list[str]]:
    """The labellings, and any doubts about them. A chain in an improbable one is restarted."""
    group = None if joint.kept else group_of([s.move for s in found], len(joint.cells))
    doubts = []
    if found and (group is None or not all(symmetry.complete for symmetry in found)):
        reason = "their weights cannot be swapped"
        if group is None:
            too_many = f"there are more than {MOST_LABELLINGS}"
            reason = "they cannot be summed out" if joint.kept else too_many
        doubts.append(
            f"it may be too low, by missing labellings of {listed(s.variable.name for s in found)} "
            f"that the chains did not visit: {reason}"
        )
    group = group or [Move.identity(len(joint.cells))]
    values = chains.visits(joint.cells).reshape(len(chains.chains), -1, len(joint.cells))[:, 9::10]
    labellings = Labellings(joint, group, joint.positions(values[0, -5:]))
    for number, own in enumerate(values):
        if move := labellings.better(joint.positions(own)):
            moved = move(own)
            best = joint.log_density(joint.positions(moved)).argmax()
            chains.restart(number, joint.cells, moved[best])
    return labellings, doubts


def _estimate(
    labellings: Labellings, earlier: np.ndarray, later: np.ndarray, rng: np.random.Generator
) -> _Round:
    """The proposal is fitted to the earlier draws, and bridged to the later ones."""
    proposal = fit_mixture(labellings.aligned(earlier), rng)
    targets, ratios, weights = [], [], []
    for positions in later:
        log_densities, proposed = (
            labellings.log_densities(positions),
            labellings.proposed(proposal, positions),
        )
        targets.append(np.logaddexp.reduce(log_densities))
        ratios.append(targets[-1] - np.logaddexp.reduce(proposed))
        weights.append(labellings.weights(log_densities, proposed.argmax(0)))
    fresh = proposal.draw(later.shape[0] * later.shape[1], rng)
    at_fresh = np.logaddexp.reduce(labellings.log_densities(fresh)) - np.logaddexp.reduce(
        labellings.proposed(proposal, fresh)
    )
    found = bridge(np.array(ratios), np.array(weights), at_fresh)

    doubts = []
    if unsettled := _unconverged(labellings, later, np.array(targets), np.array(weights)):
        doubts.append(
            f"the chains have not converged: R-hat is above {_RHAT_LIMIT} for {unsettled}"
        )
    if found.overlap < _LEAST_OVERLAP:
        doubts.append(
            f"it rests on about {found.overlap:.0f} draws: the posterior is far from normal"
        )
    if np.square(weights).mean() > 10:
        doubts.append("the labellings have different shapes, and the chains have not seen them all")
    if not np.isfinite(targets).mean() > 0.999:
        doubts.append("the density cannot be computed at some of the posterior's draws")
    return _Round(found, doubts, len(fresh))


def _unconverged(
    labellings: Labellings, draws: np.ndarray, log_densities: np.ndarray, weights: np.ndarray
) -> str:
    """The names of the nodes whose R-hat is too high.

    The draws are first resampled by their weights, since only then are chains in different
    labellings alike.
    """
    count = draws.shape[1]
    chosen = np.array([np.searchsorted(w.cumsum()[:-1], np.arange(count) + 0.5) for w in weights])
    draws = np.take_along_axis(draws, chosen[..., None], 1)
    log_densities = np.take_along_axis(log_densities, chosen, 1)
    joint = labellings.joint
    rhats = scale_reduction(normal_scores(split(labellings.aligned(draws).transpose(2, 0, 1))))
    worst = [k for k in np.argsort(-rhats) if rhats[k] > _RHAT_LIMIT]
    names = [joint.factors.logic.graph.name_at(joint.owners[k]) for k in worst]
    if scale_reduction(normal_scores(split(log_densities[None])))[0] > _RHAT_LIMIT:
        names.append("the joint density")
    return listed(names)
