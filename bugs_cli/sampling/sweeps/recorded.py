"""The native loop that runs a chain and keeps its draws."""

from __future__ import annotations

from bugs_cli.jit.routines import FAULT, Floats, Ints, Memory, Steps, routine, run
from bugs_cli.sampling.updates import DIVERGENCES, SWEEPS


@routine
def sweeps(
    memory: Memory,
    sweep: Steps,
    record: Steps,
    cells: Ints,
    width: int,
    out: Floats,
    due: int,
    thin: int,
    count: int,
) -> int:
    """Sweep, and copy `cells` to a row of `out` after sweep `due` and then every `thin` sweeps.

    Returns the number of sweeps that were completed, which is less than `count` after a fault.
    """
    for done in range(count):
        before = memory[DIVERGENCES]
        run(memory, sweep)
        # An iteration counts as one divergence at most, however many inner sweeps it has run.
        memory[DIVERGENCES] = min(memory[DIVERGENCES], before + 1)
        if memory[FAULT]:
            return done
        memory[SWEEPS] += 1
        if done == due:
            run(memory, record)
            for k in range(width):
                out[k] = memory[cells[k]]
            out, due = out[width:], due + thin
    return count
