"""Which rows of a statement give an expression the same value, as its indices show."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from bugs_cli.graph.evaluation.evaluator import Evaluator
from bugs_cli.graph.rows import is_written
from bugs_cli.jit.grouping import number_rows
from bugs_cli.language.syntax import Call, Expression, Number, Range, Reference, walk
from bugs_cli.library.functions.special_forms import ARGUMENTS


def _is_one_value(part: Expression) -> bool:
    """The counter of a range is not: `index[k]` can agree at the first k and differ at the next."""
    return isinstance(part, Number) or (isinstance(part, Reference) and is_written(part.name))


def row_keys(evaluator: Evaluator, expressions: Iterable[Expression]) -> list[np.ndarray] | None:
    """Rows that agree in these columns have equal values. None if a special form may not."""
    keys, waiting = [], list(expressions)
    while waiting:
        item = waiting.pop()
        if isinstance(item, Call) and item.name in ARGUMENTS:
            return None
        if isinstance(item, Call | Range):
            waiting += item.arguments if isinstance(item, Call) else item[:2]
        elif isinstance(item, Reference) and item.name in evaluator.rows.counters:
            keys.append(evaluator.rows.counters[item.name])
        elif isinstance(item, Reference):
            for index in filter(None, item.indices or ()):
                simple = all(map(_is_one_value, walk(index)))
                value = evaluator.value(index) if simple else None
                if isinstance(value, np.ndarray) and value.ndim == 1:
                    keys += [value] * (len(value) > 1)
                else:
                    waiting.append(index)
    return keys


def repeated_rows(evaluator: Evaluator, call: Call) -> tuple[np.ndarray, np.ndarray] | None:
    """The distinct rows of a function of arrays, if there are few: `mean(x[, j])` in loops."""
    keys = row_keys(evaluator, call.arguments) if evaluator.rows.count >= 4 else None
    if not keys or any((key[1:] > key[:-1]).all() for key in keys):
        return None
    first, inverse = number_rows(keys)
    return (first, inverse) if 2 * len(first) <= evaluator.rows.count else None
