"""A colon binds differently in BUGS and in JAGS, so a model of no known dialect is read twice."""

from __future__ import annotations

from bugs_cli.errors import BugsError
from bugs_cli.graph.plates import Plate
from bugs_cli.graph.rows import place
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.traced import node_of
from bugs_cli.language.syntax import ModelText


def outline(arena: Arena, plates: list[Plate]) -> tuple:
    """Equal for two graphs only if they define the same model."""
    values = [node_of(value) for plate in plates for value in plate.inputs]
    kernels = [getattr(definition, "effects", ()) for definition in arena.definitions]
    return arena.values.tobytes(), [p.cells.tobytes() for p in plates], values, kernels


def two_readings(model: ModelText, rival: ModelText) -> BugsError:
    pairs = zip(place(model.body), place(rival.body), strict=False)
    spans = (
        first.span
        for a, b in pairs
        for first, second in zip(
            (*(loop.values for loop in a.loops), a.statement),
            (*(loop.values for loop in b.loops), b.statement),
            strict=True,
        )
        if first != second
    )
    return BugsError(
        "a range here means one thing in BUGS and another in JAGS, and nothing tells which is "
        "meant",
        next(spans, None),
        notes=["a+1:b is (a+1):b in BUGS, and a+(1:b) in JAGS"],
        hint="add the brackets, or pass --dialect winbugs or --dialect jags",
    )
