"""One iteration of NUTS: read the nodes, make a transition, and adapt during the warm-up."""

from __future__ import annotations

from bugs_cli.jit.routines import (
    INF,
    Floats,
    Memory,
    Steps,
    exp,
    record,
    routine,
    run,
    sqrt,
    uniform,
)
from bugs_cli.sampling import tuning
from bugs_cli.sampling.samplers.nuts.density import Density, copy
from bugs_cli.sampling.samplers.nuts.early_search import ascend, leave_plateau
from bugs_cli.sampling.samplers.nuts.gliding import Gliding, count_tree, try_glide
from bugs_cli.sampling.samplers.nuts.history import History, record_draw
from bugs_cli.sampling.samplers.nuts.mass_matrix import MassMatrix
from bugs_cli.sampling.samplers.nuts.normal_fit import FittedNormal
from bugs_cli.sampling.samplers.nuts.step_size import (
    LOG_STEP,
    RETREAT,
    STEP,
    adapt_step_size,
    retreat_or_recover,
)
from bugs_cli.sampling.samplers.nuts.transition import ACCEPTED, DIVERGENT, STEPS, Tree, transition
from bugs_cli.sampling.updates import ADAPTING, CATCHING_UP, DIVERGENCES, report_fault


@record
class Block:
    """How the sampler is joined to the rest of the sweep."""

    start: Steps  # sets the position from the nodes
    resume: Steps  # brings the position up to date with what other updates have moved
    observe: Steps  # gathers the sums from which non-centring is tuned
    has_started: Floats  # one cell
    total_steps: Floats  # two cells: the ordinary steps, and those in catching up with a cut
    is_alone: int  # no other update changes the density
    is_cheap: int  # a search for plateaus is affordable
    most_parts: int  # of all the steps of a tree
    first_cell: int  # names the block in a report of failure


@routine
def _read_nodes(
    memory: Memory, block: Block, density: Density, tree: Tree, done: int, is_lost: bool
) -> None:
    """Set the tree's draw from the nodes.

    It first climbs at the start of the warm-up, and if `is_lost`: when steps have failed while the
    nodes catch up with a cut.
    """
    run(memory, block.resume if block.has_started[0] else block.start)
    run(memory, density.evaluate)
    block.has_started[0], n = 1, density.n
    if is_lost or (memory[ADAPTING] and not done):
        ascend(memory, density, tree.scratch)
    if memory[ADAPTING] and block.is_cheap and done < tuning.NUTS_EARLY and done % 3 == 2:
        leave_plateau(memory, density, tree.scratch)
    copy(tree.draw, density.position, n)
    for i in range(n):
        tree.draw[n + i] = density.gradient[i] if abs(density.gradient[i]) < INF else 0.0
    tree.draw[2 * n] = density.value[0]


@routine
def _warm_up_depth(done: int) -> int:
    if done <= tuning.NUTS_EARLY:
        return tuning.NUTS_EARLY_DEPTH
    return min(tuning.NUTS_WARM_UP_DEPTH + done // tuning.NUTS_DEPTH_EVERY, tuning.NUTS_MAX_DEPTH)


@routine
def iterate(
    memory: Memory,
    block: Block,
    density: Density,
    mass: MassMatrix,
    tree: Tree,
    history: History,
    gliding: Gliding,
    fit: FittedNormal,
    step_size: Floats,
) -> None:
    n, info, done = density.n, tree.info, max(int(history.count[0]), 0)
    retreat = step_size[RETREAT] = step_size[RETREAT] * memory[CATCHING_UP]
    if memory[ADAPTING] or not (block.is_alone and block.has_started[0]):
        _read_nodes(memory, block, density, tree, done, retreat > 0)
    if not abs(tree.draw[2 * n]) < INF:
        report_fault(memory, block.first_cell)
        return
    step, max_depth, finest = step_size[STEP], tuning.NUTS_MAX_DEPTH, tuning.NUTS_MOST_PARTS
    if memory[CATCHING_UP]:
        step *= exp(-retreat)
    elif memory[ADAPTING]:
        is_slow = block.total_steps[0] > tuning.NUTS_MANY_STEPS * done
        if done < tuning.NUTS_LAST_NONCENTRING or is_slow:
            run(memory, block.observe)
        for i in range(0 if history.count[0] else n):  # the first gradient gives the first scales
            mass.scales[i] = 1 / sqrt(max(abs(tree.draw[n + i]), 1.0))
        record_draw(history, tree.draw, n)
        step, max_depth = exp(step_size[LOG_STEP]), _warm_up_depth(done + 1)
        if done < tuning.MASS_DIAGONAL_ITERATIONS:
            finest = tuning.NUTS_EARLY_PARTS
    glided = try_glide(memory, gliding, density, mass, fit, tree, done)
    if glided:
        copy(density.position, tree.draw, n)
        block.total_steps[0] += glided
        return
    step *= 1 - tuning.STEP_JITTER + 2 * tuning.STEP_JITTER * uniform(memory)
    transition(memory, density, mass, tree, step, max_depth, block.most_parts, finest)
    copy(density.position, tree.draw, n)
    count_tree(gliding, tree)
    block.total_steps[int(memory[CATCHING_UP] > 0)] += info[STEPS]
    if memory[CATCHING_UP]:
        retreat_or_recover(step_size, info[ACCEPTED] / info[STEPS])
    elif memory[ADAPTING]:
        adapt_step_size(step_size, info[ACCEPTED] / info[STEPS], info[DIVERGENT], done + 1)
    else:
        memory[DIVERGENCES] += info[DIVERGENT]
