"""Rolls many like statements, such as a program writes, into what a loop would have given.

Statements are alike if their expressions have one form and their variables one stem, as have `u1`,
`u2` and `u.north`. They were evaluated and checked one by one, so messages name their own lines.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

import numpy as np

from bugs_cli.graph.plates import Origins, Plate, is_node
from bugs_cli.graph.rows import Rows
from bugs_cli.graph.variables import Variable
from bugs_cli.jit.grouping import join
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.expressions import cell
from bugs_cli.jit.ir.forms import form_of, stacked
from bugs_cli.jit.ir.programs import Definition, Effect, Kernel
from bugs_cli.jit.ir.schedule import Dependence, heads_of
from bugs_cli.jit.traced import Traced, Value, node_of, wrap

FEWEST_ROLLED = 12  # fewer statements compile quickly, and each keeps its own bounds and sampler
Item = TypeVar("Item")


def _stem(variable: Variable) -> str:
    return re.split(r"[\d._]", variable.name, maxsplit=1)[0]


def _rolled(
    items: Sequence[Item],
    kinds: Sequence[Hashable],
    form: Callable[[Item], Hashable],
    merge: Callable[[list[Item]], Item],
) -> list[Item]:
    """Only common kinds are divided by `form`, which is dearer. A kind of None is left alone."""
    counts, groups = Counter(kinds), dict[Hashable, list[Item]]()
    for place, (item, kind) in enumerate(zip(items, kinds, strict=True)):
        is_common = kind is not None and counts[kind] >= FEWEST_ROLLED
        groups.setdefault((kind, form(item)) if is_common else place, []).append(item)
    merged = ([merge(group)] if len(group) >= FEWEST_ROLLED else group for group in groups.values())
    return [item for group in merged for item in group]


def _with_equal_lengths(plates: Sequence[Plate], zero: np.ndarray) -> Iterator[Plate]:
    """Data on different numbers of categories, as in an m-array, with impossible ones added."""

    def can_pad(plate: Plate) -> bool:
        is_categorical = plate.distribution.names[0] in ("dmulti", "dcat")
        return is_categorical and plate.observed and not plate.bounding and is_node(plate.params[0])

    lengths = defaultdict(list)
    for plate in filter(can_pad, plates):
        lengths[plate.variable].append((plate.count, plate.params[0].shape[1]))
    longest = {}
    for variable, shapes in lengths.items():
        counts, sizes = np.array(shapes).T
        if len(shapes) >= FEWEST_ROLLED and counts.sum() * sizes.max() <= 4 * counts @ sizes:
            longest[variable] = sizes.max()

    def padded(cells: np.ndarray, size: int) -> np.ndarray:
        return np.hstack([cells, np.tile(zero, (len(cells), size - cells.shape[1]))])

    for plate in plates:
        if (size := longest.get(plate.variable)) and can_pad(plate):
            weights, *rest = plate.params
            cells = padded(np.broadcast_to(weights.node.array, weights.shape), size)
            plate = replace(plate, params=(Traced(cell(cells), cells.shape, weights.arena), *rest))
            if plate.distribution.axes:
                plate = replace(
                    plate, cells=padded(plate.cells, size), unknown=np.zeros(size, bool)
                )
        yield plate


def rolled_plates(arena: Arena, plates: Sequence[Plate], zero: np.ndarray) -> list[Plate]:
    """`zero` is a cell that always holds 0."""

    def kind(plate: Plate) -> Hashable:
        variable, bounds = plate.variable, plate.statement.bounds
        # Whether a node counts as data can turn on where it is given, and on how it is bounded.
        meaning = variable.given and variable.given.origin, bounds and bounds.kind, plate.bounding
        name = variable.name if plate.is_censored else _stem(variable)
        return name, meaning, id(plate.distribution), plate.coded, plate.unknown.tobytes()

    def form(plate: Plate) -> Hashable:
        inputs = ((value.shape[1:], form_of(node_of(value))) for value in plate.inputs)
        return plate.lower is None, *inputs

    def merge(group: list[Plate]) -> Plate:
        first, counts = group[0], [plate.count for plate in group]
        columns = zip(*(plate.inputs for plate in group), strict=True)

        def joined(value: Value) -> Value:
            node = stacked(list(map(node_of, next(columns))), counts, value.shape[1:])
            return wrap(node, (sum(counts), *value.shape[1:]), arena)

        return replace(
            first.map_inputs(joined),
            rows=Rows(sum(counts), {}),
            cells=np.concatenate([plate.cells for plate in group]),
            origins=Origins.of(group),
        )

    plates = list(_with_equal_lengths(plates, zero))
    return _rolled(plates, list(map(kind, plates)), form, merge)


def rolled_definitions(arena: Arena, variables: Sequence[Variable]) -> list[Definition]:
    """Parts of formulas have no name, and are alike only at one depth, so as to make no circle."""
    definitions: list[Any] = arena.definitions
    if len(definitions) < FEWEST_ROLLED:
        return definitions
    variables = sorted(variables, key=lambda variable: (variable.offset, variable.size))

    def stem(kernel: Kernel) -> str:
        head = heads_of(kernel)[0]
        variable = variables[bisect_right(variables, head, key=lambda v: v.offset) - 1]
        return _stem(variable) if 0 <= head - variable.offset < variable.size else ""

    def kind(definition: Definition) -> Hashable:
        if not isinstance(definition, Kernel) or definition in arena.sealed:
            return None
        return definition.effects[0].mode, stem(definition), form_of(definition.value)

    @cache
    def depths() -> np.ndarray:
        return Dependence(definitions, arena.size).up.components()[1]

    def depth(kernel: Kernel) -> Hashable:
        return None if stem(kernel) else int(depths()[heads_of(kernel)].max())

    def merge(group: list[Kernel]) -> Kernel:
        rows = [kernel.rows for kernel in group]
        target = cell(join(map(heads_of, group)))
        value = stacked([kernel.value for kernel in group], rows)
        return Kernel(sum(rows), [Effect(group[0].effects[0].mode, target, value)])

    return _rolled(definitions, list(map(kind, definitions)), depth, merge)
