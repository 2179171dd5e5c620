"""The order of elimination: each time, the variable whose table would be the smallest."""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from bugs_cli.posterior.marginal.elimination.variables import CannotEliminate

_LARGEST_TABLE = 1e7


def elimination_order(
    scopes: Iterable[tuple[int, ...]], sizes: Sequence[int], nodes: int
) -> list[int]:
    """Ties go to the latest variable, so a chain is summed from its end, alike in every animal.

    But first come those of the `nodes` that no sum has reached yet, as their tables are the most
    likely to be shared. The other variables are links.
    """
    # Logarithms are whole numbers here, so that equal tables tie exactly.
    logs = [round(1000 * math.log(size)) for size in sizes]
    neighbours: dict[int, set[int]] = defaultdict(set)  # each includes the variable itself
    for scope in scopes:
        for variable in scope:
            neighbours[variable].update(scope)
    costs = {v: sum(logs[other] for other in near) for v, near in neighbours.items()}
    heap = sorted((cost, v >= nodes, -v) for v, cost in costs.items())
    order, limit = [], 1000 * math.log(_LARGEST_TABLE)
    while heap:
        cost, _, negated = heapq.heappop(heap)
        if costs.get(variable := -negated) != cost:
            continue
        if cost > limit:
            raise CannotEliminate
        order.append(variable)
        del costs[variable]
        others = neighbours.pop(variable)
        others.remove(variable)
        for other in others:
            near = neighbours[other]
            near.remove(variable)
            new = others - near
            near |= new
            if change := sum(logs[added] for added in new) - logs[variable]:
                costs[other] += change
                heapq.heappush(heap, (costs[other], True, -other))
    return order
