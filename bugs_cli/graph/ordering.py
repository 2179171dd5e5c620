"""Orders the variables so that each is defined after those whose constant values it can use."""

from __future__ import annotations

import numpy as np

from bugs_cli.graph.dummies import head_reference, is_head
from bugs_cli.graph.statements import Statements, expressions_of, has_distribution
from bugs_cli.jit.digraph import Digraph
from bugs_cli.language.names import variables
from bugs_cli.language.syntax import Call, Reference
from bugs_cli.library.functions.special_forms import AT_A_VALUE, FROM_THE_PRIOR, REPLICATES


def families_in_order(block: Statements) -> list[list[str]]:
    """The variables in an order to define them, grouped where they need each other."""
    numbers = {name: k for k, name in enumerate(block.definers)}
    links = [
        (number, numbers[other])
        for name, number in numbers.items()
        for other in sorted(_needed_first(block, name))
        if other in numbers
    ]
    component, _ = Digraph(len(numbers), *np.array(links, np.int32).reshape(-1, 2).T).components()
    families: dict[int, list[str]] = {}
    for name, number in numbers.items():
        families.setdefault(component[number], []).append(name)
    return [families[key] for key in sorted(families)]


def _needed_first(block: Statements, name: str) -> set[str]:
    """The names whose constants are best known before this variable is defined."""
    sizes = block.declarations[name].sizes if name in block.declarations else ()
    found = variables(sizes)
    # How far to look: at what computes a variable, at its distribution too, or at all above it.
    waiting, seen = [(name, "computed")], set()
    while waiting:
        if (current := waiting.pop()) in seen:
            continue
        seen.add(current)
        name, reach = current
        for placed in block.definers.get(name) or block.dummies.definers.get(name, []):
            counters = {loop.counter for loop in placed.loops}
            computed = block.is_data_block or not has_distribution(placed.statement)
            for part in expressions_of(placed, right=computed or reach != "computed"):
                if isinstance(part, Reference) and part.name not in counters:
                    found.add(part.name)
                    if reach == "above" or part.name in block.dummies.definers:
                        waiting.append((part.name, reach))
                elif isinstance(part, Call) and is_head(part):
                    waiting.append((head_reference(part).name, reach))
                elif isinstance(part, Call) and part.name in (*AT_A_VALUE, *REPLICATES):
                    further = "above" if part.name in FROM_THE_PRIOR else "distribution"
                    nodes = (a for a in part.arguments[:1] if isinstance(a, Reference))
                    waiting += [(node.name, further) for node in nodes]
    return found
