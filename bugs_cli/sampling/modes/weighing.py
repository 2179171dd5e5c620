"""Longer runs in basins that are close in mass, to tell the heaviest one and its rivals.

Lists of scouts have the heaviest first.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from bugs_cli.sampling.modes.basins import Basin, Surveyor, is_mixing
from bugs_cli.sampling.modes.scouts import Scout

ROUNDS = (40, 120)  # further sweeps for basins that are too close in mass to choose between
_MOST_PASSAGES = 2  # of a scout between basins, after which its run is made again
_WIDE_GAP = 6.0
_LEAST_SHARE = 0.01  # of the best basin's mass, for another to deserve a warning


def heaviest_first(scouts: Iterable[Scout]) -> list[Scout]:
    weighed = (scout for scout in scouts if not math.isnan(scout.log_mass))
    return sorted(weighed, key=lambda scout: -scout.log_mass)


def has_a_share(basin: Basin, best: Basin) -> bool:
    doubt = math.hypot(basin.error, best.error)
    return basin.log_mass + doubt > best.log_mass + math.log(_LEAST_SHARE)


def prolonged(scouts: list[Scout], sweeps: int) -> list[Scout]:
    """Without those that fail."""
    return heaviest_first(s for s in scouts if s.watch(sweeps // 4, sweeps - sweeps // 4))


def contenders(surveyor: Surveyor, scouts: list[Scout]) -> list[Scout]:
    return [s for s in scouts if not surveyor.outweighs(scouts[0].basin, s.basin)]


def is_rival(surveyor: Surveyor, best: Scout, other: Scout) -> bool:
    return bool(
        has_a_share(other.basin, best.basin)
        and surveyor.lasting_gaps(best.basin, other.basin).any()
        and not surveyor.differ_locally(best.basin, other.basin)
    )


def are_mirrored(surveyor: Surveyor, best: Scout, rivals: list[Scout]) -> bool:
    return all(surveyor.are_mirror_images(best.basin, rival.basin) for rival in rivals)


def _distinct(surveyor: Surveyor, scouts: list[Scout]) -> list[Scout]:
    """The first scout in each basin, where relabellings count as one basin."""
    kept: list[Scout] = []
    for scout in scouts:
        pairs = [(scout.basin, other.basin) for other in kept]
        if not any(surveyor.are_the_same(*p) or surveyor.are_relabellings(*p) for p in pairs):
            kept.append(scout)
    return kept


def _steady(surveyor: Surveyor, scouts: list[Scout], sweeps: int) -> list[Scout]:
    """The scouts after a further run, and after more if one has passed to another basin.

    Such a run spans both basins. It would seem the heaviest, and to overlap all its rivals.
    """
    telling = sum(surveyor.lasting_gaps(scouts[0].basin, other.basin) for other in scouts) > 0
    scouts = passing = prolonged(scouts, sweeps)
    for _ in range(_MOST_PASSAGES):
        passing = prolonged([s for s in passing if not is_mixing(s.basin)[telling].all()], sweeps)
    return heaviest_first(scouts)


def _stay_apart(surveyor: Surveyor, a: Basin, b: Basin) -> bool:
    return bool(surveyor.lasting_gaps(a, b).any() or surveyor.gaps(a, b).max() > _WIDE_GAP)


def _survivors(surveyor: Surveyor, scouts: list[Scout], sweeps: int) -> list[Scout]:
    if len(scouts) == 1:
        return scouts
    ranked = _distinct(surveyor, _steady(surveyor, scouts, sweeps))
    best, *others = contenders(surveyor, ranked) or scouts[:1]
    return [best, *(s for s in others if _stay_apart(surveyor, best.basin, s.basin))]


class Weighed(NamedTuple):
    scouts: list[Scout]  # those that are still apart, whatever their mass
    rivals: list[Scout]  # of the first of those
    unweighed: list[Basin]  # further ones that short runs gave a share of the mass


def weigh(surveyor: Surveyor, scouts: list[Scout], finalists: int) -> Weighed:
    def rivals(among: list[Scout]) -> list[Scout]:
        return [other for other in among if is_rival(surveyor, scouts[0], other)]

    found = _distinct(surveyor, scouts)
    scouts, unweighed = found[:finalists], [scout.basin for scout in rivals(found[finalists:])]
    for sweeps in ROUNDS:
        scouts = _survivors(surveyor, scouts, sweeps)
    # A scout on its way out of a poor basin can pass for a rival, but not twice.
    if not are_mirrored(surveyor, scouts[0], rivals(scouts[1:])):
        scouts = _survivors(surveyor, scouts, ROUNDS[-1])
    return Weighed(scouts, rivals(scouts[1:]), unweighed)
