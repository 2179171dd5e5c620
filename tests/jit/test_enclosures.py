"""Bounds in native code hold every value that a function takes in a range."""

import numpy as np
import pytest

from bugs_cli.jit.interpreter import interpret
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.expressions import FOLDS, apply, cell
from bugs_cli.jit.ir.programs import assign
from bugs_cli.jit.passes.enclosures import OPAQUE, STATE, TIME, Enclosure

ROWS = 300
ANYWHERE = {
    1: "neg abs exp expm1 log log1p sqrt sin cos tan sinh cosh tanh asin atan asinh acosh atanh "
    "ilogit softplus phi log_phi floor trunc rint not",
    2: "add sub mul zmul div min max lt le eq and or",
    3: "select",
}
POSITIVE = {1: "lgamma digamma mills", 2: "pow gammainc gammaincc"}


@pytest.mark.parametrize(
    ("op", "count", "least"),
    [
        (op, count, least)
        for table, least in ((ANYWHERE, -5), (POSITIVE, 0.25))
        for count, names in table.items()
        for op in names.split()
    ],
)
def test_values_lie_between_the_bounds(op, count, least):
    rng, arena = np.random.default_rng(1), Arena()
    cells, lows, highs = arena.allocate(3, count + 1, ROWS)
    counters = arena.allocate(2)
    enclosure = Enclosure(arena, {TIME: counters[0], STATE: counters[1]})
    enclosure.place(cells[:-1], lows[:-1], highs[:-1], TIME)
    enclosure.place(cells[-1], lows[-1], highs[-1])
    enclosure.add(assign(ROWS, cell(cells[-1]), apply(op, *map(cell, cells[:-1]))))
    assert not enclosure.kind(cells) & OPAQUE

    # Quarters make ends that are exactly 0, or whole, or equal.
    start = np.round(4 * rng.uniform(least, 5, (count, ROWS))) / 4
    width = rng.choice([0, 0.25, 1, 4], (count, ROWS))
    memory = arena.values.copy()
    memory[lows[:-1]], memory[highs[:-1]] = start, start + width
    interpret(enclosure.program(np.append(lows[-1], highs[-1])), memory)
    with np.errstate(all="ignore"):
        values = FOLDS[op](
            *(start + width * rng.integers(0, 17, (50, count, ROWS)) / 16).swapaxes(0, 1)
        )
    inside = (memory[lows[-1]] - 1e-9 <= values) & (values <= memory[highs[-1]] + 1e-9)
    assert inside[np.isfinite(values)].all()
    exact = (width == 0).all(0) & np.isfinite(values[0])
    assert memory[lows[-1]][exact] == pytest.approx(values[0][exact])
    assert memory[highs[-1]][exact] == pytest.approx(values[0][exact])
