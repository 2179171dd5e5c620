"""What the user is told of separate modes: that chains cross between them, or will miss some."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from bugs_cli.errors import Notice, Span
from bugs_cli.sampling.modes.basins import Basin, Surveyor
from bugs_cli.sampling.modes.landscape import Landscape
from bugs_cli.sampling.recorder import Recorder

_MOST_NAMED, _MOST_COMPARED = 3, 16


def _telling(landscape: Landscape, gaps: np.ndarray) -> np.ndarray:
    """The cells to name: the furthest apart in each variable, with the small variables first."""
    places = np.flatnonzero(gaps)
    places = places[np.lexsort((-gaps[places], landscape.siblings[places] > 20))]
    firsts = np.unique(landscape.variable[places], return_index=True)[1]
    return places[np.sort(firsts)][:_MOST_NAMED]


def _names(landscape: Landscape, places: np.ndarray) -> tuple[list[str], Span | None]:
    cells = landscape.cells[places]
    return list(map(landscape.graph.name_at, cells)), landscape.graph.span_at(cells[0])


def _whereabouts(names: Sequence[str], basin: Basin, places: np.ndarray) -> str:
    middles = np.median(basin.states[:, places], axis=0)
    return ", ".join(f"{name} = {x:.4g}" for name, x in zip(names, middles, strict=True))


def _described(surveyor: Surveyor, basins: Sequence[Basin]) -> tuple[str, Span | None, list[str]]:
    """That there are modes, the place in the model, and where each lies. The best comes first."""
    with np.errstate(all="ignore"):
        places = _telling(surveyor.landscape, surveyor.lasting_gaps(*basins[:2]))
    names, span = _names(surveyor.landscape, places)
    message = f"the posterior has separate modes that differ in {', '.join(names)}"
    return message, span, [f"one lies near {_whereabouts(names, b, places)}" for b in basins]


def other_modes(surveyor: Surveyor, basins: Sequence[Basin]) -> Notice:
    message, span, places = _described(surveyor, basins)
    masses = np.exp([basin.log_mass - basins[0].log_mass for basin in basins])
    notes = [
        place + (f", with roughly {share:.0%} of the mass" if basin.error < 0.5 else "")
        for place, basin, share in zip(places, basins, masses / masses.sum(), strict=True)
    ]
    tempering = "" if len(surveyor.landscape.graph.cuts) else "try --sampler tempered, or "
    return Notice(
        f"{message}, and a chain will show only one",
        span,
        notes=tuple(notes),
        hint=f"{tempering}rule all but one out in the prior",
    )


def crossed_modes(surveyor: Surveyor, basins: Sequence[Basin], method: str) -> Notice:
    message, span, places = _described(surveyor, basins)
    return Notice(
        f"{message}, and the draws pass between them by {method}",
        span,
        notes=tuple(places),
        hint="a mean may lie between the modes, so look at the density too",
        severity="note",
    )


def poor_inits(landscape: Landscape, own: Basin, best: Basin, gaps: np.ndarray) -> Notice:
    places = _telling(landscape, gaps)
    names, span = _names(landscape, places)
    decades = (best.log_mass - own.log_mass) / math.log(10)
    return Notice(
        f"the initial values lead to a minor mode of {', '.join(names)}",
        span,
        notes=(
            f"the chain settles near {_whereabouts(names, own, places)}",
            f"a mode near {_whereabouts(names, best, places)} "
            f"has about 1e{decades:.0f} times its mass",
        ),
        hint="start there, or leave the initial values out",
    )


class Mirror:
    """Modes that differ only in signs. They deserve a warning only if a monitored node shows it."""

    def __init__(
        self,
        notice: Notice,
        cells: np.ndarray,
        basins: Sequence[Basin],
        signs: Iterable[np.ndarray],
    ) -> None:
        """`signs` are the places of each factor that can change sign."""
        self.notice, self.cells = notice, cells
        self.states = [b.states[:: max(len(b.states) // _MOST_COMPARED, 1)].copy() for b in basins]
        for places in signs:
            self.states.append(self.states[0].copy())
            self.states[-1][:, places] *= -1

    def shows(self, memory: np.ndarray, recorder: Recorder) -> bool:
        def recorded(state: np.ndarray) -> np.ndarray:
            memory[self.cells] = state
            recorder.steps(memory)
            return memory[recorder.cells]

        first, *others = (np.array(list(map(recorded, states))) for states in self.states)
        with np.errstate(all="ignore"):
            for other in others:
                least = first.std(0) + other.std(0) + 1e-9 * np.abs(first).max(0)
                if (np.abs(first.mean(0) - other.mean(0)) > least).any():
                    return True
        return False
