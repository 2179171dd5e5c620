"""Slice sampling along random combinations of given vectors, many at a time.

Nodes that are joined by terms form a unit, which has one log density. The moves of a round touch
different units, so one pass evaluates them all. Directions are chosen without regard to the nodes'
values, so each move leaves the posterior unchanged.

The tables are flattened by rows, and their columns are named below.
"""

from __future__ import annotations

from bugs_cli.jit.routines import FAULT, INF, Floats, Memory, floor, record, routine, uniform
from bugs_cli.sampling import tuning
from bugs_cli.sampling.samplers.batched import Scalars
from bugs_cli.sampling.samplers.slice import slice_sample
from bugs_cli.sampling.updates import ADAPTING

# A node. SHIFT and LISTED are scratch space for the direction that is being put together.
CELL, UNIT, LOWER, UPPER, SHIFT, LISTED, NODE = range(7)
# A vector: its range in `parts`, the range of the vectors that belong to the same connected sums,
# whether it takes only whole steps, and the width of its slices.
FIRST, END, GROUP_FIRST, GROUP_SIZE, WHOLE, SLICE_WIDTH, VECTOR = range(7)
# A move: its range in `entries`, whether it takes only whole steps, and its first vector.
MOVE_FIRST, MOVE_END, MOVE_WHOLE, LEADER, MOVE = range(5)
# An entry of a move: a node, its change for each step, and its value before the move.
WHICH, AMOUNT, BASE, ENTRY = range(4)


@record
class Tables:
    nodes: Floats
    vectors: Floats
    parts: Floats  # the elements of all the vectors, as pairs of a node and an amount
    moves: Floats  # with room for one more than there are units
    entries: Floats  # with room for two for each node
    owners: Floats  # each unit's move
    move_count: Floats  # one cell: the moves in this round
    vector_count: int
    units: int


@routine
def _add(tables: Tables, vector: Floats, sign: float, end: int) -> int:
    nodes, parts, entries = tables.nodes, tables.parts, tables.entries
    for k in range(int(vector[FIRST]), int(vector[END])):
        node = nodes[int(parts[2 * k]) * NODE :]
        node[SHIFT] += sign * parts[2 * k + 1]
        if not node[LISTED]:
            node[LISTED], entries[end * ENTRY + WHICH] = 1, parts[2 * k]
            end += 1
    return end


@routine
def _combine(memory: Memory, tables: Tables, move: Floats) -> int:
    """Make a direction from differences of related vectors. Returns the end of its entries."""
    nodes, vectors, entries = tables.nodes, tables.vectors, tables.entries
    leader, end = int(move[LEADER]), int(move[MOVE_FIRST])
    first = int(vectors[leader * VECTOR + GROUP_FIRST])
    count = vectors[leader * VECTOR + GROUP_SIZE]
    move[MOVE_WHOLE], more = 0, True
    while more:
        end = _add(tables, vectors[leader * VECTOR :], 1.0, end)
        partner = first + int(count * uniform(memory))
        if partner != leader:
            end = _add(tables, vectors[partner * VECTOR :], -1.0, end)
        move[MOVE_WHOLE] += vectors[leader * VECTOR + WHOLE] + vectors[partner * VECTOR + WHOLE]
        more = count > 1 and uniform(memory) < tuning.FIXED_SUM_FURTHER_PAIR
        leader = first + int(count * uniform(memory))
        if more and uniform(memory) < 0.5:
            for k in range(int(move[MOVE_FIRST]), end):
                nodes[int(entries[k * ENTRY + WHICH]) * NODE + SHIFT] *= -1
    return end


@routine
def _store_direction(memory: Memory, nodes: Floats, entries: Floats, first: int, end: int) -> int:
    """Moves the shifts into the entries, leaving out those that cancel. Returns the new end."""
    kept = first
    for k in range(first, end):
        which = entries[k * ENTRY + WHICH]
        node, entry = nodes[int(which) * NODE :], entries[kept * ENTRY :]
        if node[SHIFT]:
            entry[WHICH], entry[AMOUNT], entry[BASE] = which, node[SHIFT], memory[int(node[CELL])]
            kept += 1
        node[SHIFT], node[LISTED] = 0, 0
    return kept


@routine
def _reserve(
    nodes: Floats, entries: Floats, first: int, end: int, owners: Floats, move: int
) -> bool:
    """Reserve the units of a move's nodes, unless another move of this round has one of them."""
    for k in range(first, end):
        if owners[int(nodes[int(entries[k * ENTRY + WHICH]) * NODE + UNIT])] >= 0:
            return False
    for k in range(first, end):
        owners[int(nodes[int(entries[k * ENTRY + WHICH]) * NODE + UNIT])] = move
    return end > first


@routine
def place(memory: Memory, tables: Tables, points: Floats, log_densities: Floats) -> None:
    """Sets the nodes from the points, except where one would leave its support."""
    nodes, entries = tables.nodes, tables.entries
    for m in range(int(tables.move_count[0])):
        move = tables.moves[m * MOVE :]
        distance = floor(points[m]) if move[MOVE_WHOLE] else points[m]
        log_densities[m] = 0
        for k in range(int(move[MOVE_FIRST]), int(move[MOVE_END])):
            entry = entries[k * ENTRY :]
            node, value = nodes[int(entry[WHICH]) * NODE :], entry[BASE] + distance * entry[AMOUNT]
            if not node[LOWER] <= value <= node[UPPER]:
                log_densities[m] = -INF
        for k in range(int(move[MOVE_FIRST]), int(move[MOVE_END])):
            entry = entries[k * ENTRY :]
            shift = 0.0 if log_densities[m] else distance * entry[AMOUNT]
            memory[int(nodes[int(entry[WHICH]) * NODE + CELL])] = entry[BASE] + shift


@routine
def collect(densities: Floats, owners: Floats, log_densities: Floats, units: int) -> None:
    """Add the log density of each unit to that of its move."""
    for unit in range(units):
        if owners[unit] >= 0:
            log_densities[int(owners[unit])] += densities[unit]


@routine
def exchange(memory: Memory, tables: Tables, batch: Scalars, widths: Floats, rounds: int) -> None:
    """In each round, choose directions that touch different units, and slice sample along them."""
    nodes, vectors, moves, entries = tables.nodes, tables.vectors, tables.moves, tables.entries
    owners, points, count, units = tables.owners, batch.points, tables.vector_count, tables.units
    for _ in range(rounds):
        for unit in range(units):
            owners[unit] = -1
        made = end = 0
        for _attempt in range(min(count, 8 * units)):
            move, leader = moves[made * MOVE :], int(count * uniform(memory))
            move[LEADER], move[MOVE_FIRST] = leader, end
            listed = _combine(memory, tables, move)
            move[MOVE_END] = _store_direction(memory, nodes, entries, end, listed)
            if _reserve(nodes, entries, end, int(move[MOVE_END]), owners, made):
                points[made], widths[made] = 0, vectors[leader * VECTOR + SLICE_WIDTH]
                if move[MOVE_WHOLE]:
                    points[made], widths[made] = uniform(memory), max(widths[made], 2.0)
                made, end = made + 1, int(move[MOVE_END])
        tables.move_count[0] = made
        slice_sample(memory, batch, widths, made, 1e-12)
        if memory[FAULT]:
            return
        for m in range(made if memory[ADAPTING] else 0):
            vectors[int(moves[m * MOVE + LEADER]) * VECTOR + SLICE_WIDTH] = widths[m]
