"""The discrete nodes that bear on one group of cases alone, and so can be summed out of it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bugs_cli.graph.plates import Plate
from bugs_cli.inference.compare.case_groups import CaseGroups
from bugs_cli.jit.grouping import join
from bugs_cli.posterior.roles import Roles, cells_of


def own_states(
    groups: CaseGroups, roles: Roles, among: Sequence[Plate]
) -> tuple[list[Plate], np.ndarray]:
    """Those nodes among the plates, and at each one's cell the number of its group.

    All of such a node's children are cases of that group, or other such nodes. A chain that runs
    through several groups is left whole, though its last state may bear on only one.
    """
    cases, graph = groups.cases, groups.cases.graph
    parents, size = graph.parents, graph.parents.size
    every = join(plate.heads for plate in graph.plates)
    stops, is_other = np.zeros((2, size), bool)
    stops[join(plate.cells for plate in graph.plates)] = is_other[every] = True
    stops[cells_of(among)] = False
    is_other[join([cases.heads, *(plate.heads for plate in (*among, *roles.forward))])] = False
    # A node above two groups is reached from both sides of some bit of their numbers.
    shared, group_at = parents.reach(np.flatnonzero(is_other), stops), np.zeros(size, int)
    for bit in range((groups.count - 1).bit_length()):
        is_set = groups.of_case >> bit & 1 == 1
        on, off = (parents.reach(cases.heads[side], stops) for side in (is_set, ~is_set))
        shared |= on & off
        group_at[on] += 1 << bit
    for variable in {plate.variable for plate in among}:
        heads = cells_of(plate for plate in among if plate.variable is variable)
        if (
            shared[heads].any()
            and (parents.reach(heads[~shared[heads]], stops) & shared)[heads].any()
        ):
            return own_states(groups, roles, [p for p in among if p.variable is not variable])
    return [own for plate in among for own in plate.where(~shared[plate.heads])], group_at
