"""Random-walk Metropolis (Metropolis et al. 1953), for a batch of independent scalars.

Each node has a normal proposal on the real line. During the burn-in its width follows a
Robbins-Monro recursion towards a set rate of acceptance.
"""

from __future__ import annotations

from bugs_cli.jit.routines import INF, Floats, Memory, exp, exponential, normal, routine, run, sqrt
from bugs_cli.sampling import tuning
from bugs_cli.sampling.samplers.batched import Batch, Scalars, evaluate_start
from bugs_cli.sampling.samplers.real_line import real_line_steps
from bugs_cli.sampling.updates import ADAPTING, SWEEPS, Update


@routine
def _metropolis(
    memory: Memory, batch: Scalars, widths: Floats, count: int, least_width: float
) -> None:
    if not evaluate_start(memory, batch, count):
        return
    points, log_densities = batch.points, batch.log_densities
    origins, levels = batch.work, batch.work[count:]
    for i in range(count):
        origins[i], levels[i] = points[i], log_densities[i] - exponential(memory)
        points[i] += widths[i] * normal(memory)
    run(memory, batch.evaluate)
    gain = 3 / sqrt(memory[SWEEPS] + 4)
    for i in range(count):
        accepted = levels[i] <= log_densities[i] < INF
        if not accepted:
            points[i] = origins[i]
        if memory[ADAPTING]:
            excess = float(accepted) - tuning.METROPOLIS_ACCEPTANCE
            widths[i] = max(widths[i] * exp(gain * excess), least_width)


def metropolis_update(batch: Batch) -> Update:
    steps, store = real_line_steps(batch, _metropolis, work=2)
    sweeps = tuning.METROPOLIS_LEAST_TUNING
    return Update("Metropolis", batch.cells, steps + store, least_tuning=sweeps)
