"""One move: jitter the counts, make a transition of NUTS, round them, and accept or reject.

The densities of counts are written with the log gamma function, so they extend to a smooth density
s(x) that equals the exact one, p(n), at whole numbers. The state is widened by x, drawn within 1/2
of n from q(x | n). NUTS is reversible under s, so its result is a surrogate transition (Liu 2001,
section 9.4), to be accepted by the ratio of the weights p(n) q(x | n) / s(x).

With a uniform q, each count would add noise to the log weight in proportion to its slope, and
hundreds of counts would never be accepted. So q is tilted by the slope of log p at n, which leaves
only the second order. Where s is not finite at the jittered start, nothing moves.
"""

from __future__ import annotations

from bugs_cli.jit.routines import (
    INF,
    Floats,
    Memory,
    Steps,
    expm1,
    exponential,
    floor,
    log,
    log1p,
    normal,
    record,
    routine,
    run,
    uniform,
)
from bugs_cli.posterior.conditional_code import BlockDensity, log_density
from bugs_cli.sampling.samplers.nuts.density import Density, copy
from bugs_cli.sampling.samplers.rounded_nuts.review import (
    ACCEPTED,
    MOVING,
    TRIED,
    Tally,
    tally_end,
    tally_start,
)
from bugs_cli.sampling.updates import ADAPTING, DIVERGENCES

_STEEPEST_TILT, _FLATTEST_TILT = 8.0, 1e-9


@record
class Counts:
    """The counts are the first coordinates of the plain density, and NUTS moves their logs."""

    moves: Floats  # 1 for a count that moves, and 0 for one that is held
    origins: Floats  # each log is that of the distance from here
    most: Floats  # fixed limits have no term in the density
    before: Floats  # the plain coordinates at the start of the move
    size: int


@record
class Surrogate:
    read: Steps  # sets the plain coordinates from the nodes
    write: Steps  # sets the nodes from them
    from_logs: Steps  # sets them from the position of NUTS
    nuts: Steps
    log_jacobian: Floats  # one cell, set by `from_logs`
    drawn_value: Floats  # one cell: the log density at the draw of NUTS


@routine
def _tilt(slope: float) -> float:
    if not _FLATTEST_TILT < abs(slope) < INF:
        return _FLATTEST_TILT
    return min(max(slope, -_STEEPEST_TILT), _STEEPEST_TILT)


@routine
def _jitter(memory: Memory, counts: Counts, plain: Density, logs: Floats) -> float:
    """Draw the position of NUTS, and return log q. A held count gets a coordinate of no effect."""
    copy(logs, plain.position, plain.n)
    log_q = 0.0
    for i in range(counts.size):
        distance = plain.position[i] - counts.origins[i]
        if counts.moves[i]:
            tilt = _tilt(plain.gradient[i])
            total = expm1(tilt)
            rise = log1p(uniform(memory) * total)
            logs[i] = log(distance - 0.5 + rise / tilt)
            log_q += rise - log(total / tilt)
        else:
            logs[i] = log(distance) + normal(memory) / distance
    return log_q


@routine
def _round(memory: Memory, counts: Counts, plain: Density, places: Floats) -> float:
    """Round the plain position, and return log p + log q. `places` is work space."""
    for i in range(counts.size):
        whole = floor(plain.position[i] + 0.5)
        if not whole <= counts.most[i]:
            return -INF
        places[i], plain.position[i] = plain.position[i] - whole + 0.5, whole
    run(memory, plain.evaluate)
    result = plain.value[0]
    for i in range(counts.size):
        if counts.moves[i]:
            tilt = _tilt(plain.gradient[i])
            result += tilt * places[i] - log(expm1(tilt) / tilt)
    return result


@routine
def _is_accepted(
    memory: Memory,
    counts: Counts,
    surrogate: Surrogate,
    plain: Density,
    logs: Density,
    bounds: BlockDensity,
) -> bool:
    level = plain.value[0] + _jitter(memory, counts, plain, logs.position)
    run(memory, logs.evaluate)
    if not abs(logs.value[0]) < INF:
        return False
    level -= plain.value[0] + exponential(memory)
    # A divergence here only lowers the acceptance rate, and the other updates reach everywhere.
    divergences = memory[DIVERGENCES]
    run(memory, surrogate.nuts)
    memory[DIVERGENCES] = divergences
    run(memory, surrogate.from_logs)
    smooth = surrogate.drawn_value[0] - surrogate.log_jacobian[0]
    weight = _round(memory, counts, plain, logs.position) - smooth
    run(memory, surrogate.write)
    return level <= weight + log_density(memory, bounds) < INF


@routine
def move_counts(
    memory: Memory,
    counts: Counts,
    surrogate: Surrogate,
    plain: Density,
    logs: Density,
    bounds: BlockDensity,
    tally: Tally,
) -> None:
    state = tally.state
    if state[MOVING] < 0 or not (state[MOVING] or memory[ADAPTING]):
        return
    run(memory, surrogate.read)
    run(memory, plain.evaluate)
    copy(counts.before, plain.position, plain.n)
    if memory[ADAPTING]:
        tally_start(tally, plain, counts.size)
    if state[MOVING]:
        state[TRIED] += 1
        if _is_accepted(memory, counts, surrogate, plain, logs, bounds):
            state[ACCEPTED] += 1
        else:
            copy(plain.position, counts.before, plain.n)
    run(memory, surrogate.write)
    if memory[ADAPTING]:
        tally_end(tally, plain)
