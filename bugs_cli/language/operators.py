"""Precedence: a flat run of operands and operators becomes a tree.

This is the shunting-yard algorithm (Dijkstra 1961). The precedence of the colon is a parameter,
because WinBUGS and JAGS disagree on it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from bugs_cli.errors import BugsError, Span
from bugs_cli.language.limits import MAX_DEPTH, MAX_TERMS
from bugs_cli.language.syntax import Call, Expression, Range, Reference

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_LEVELS = [
    ("||",),
    ("&&",),
    ("!",),
    COMPARISONS,
    ("+", "-"),
    ("*", "/"),
    ("%*%",),
    (":",),
    ("neg",),
    ("^",),
]
_TIGHT = {symbol: level for level, symbols in enumerate(_LEVELS) for symbol in symbols}
_LOOSE = {**_TIGHT, ":": -1}
_PREFIXES = ("neg", "!")


class Operator(NamedTuple):
    symbol: str
    span: Span


class Bracketed(NamedTuple):
    """An operand in parentheses. The wrapper is dropped when an operator takes the operand."""

    inner: Expression
    span: Span


Operand = Expression | Bracketed


def colon_matters(items: Sequence[Operand | Operator]) -> bool:
    """Whether the run means something else when the colon binds tightly, as in JAGS."""
    symbols = [item.symbol for item in items if isinstance(item, Operator)]
    return ":" in symbols and any(_TIGHT[symbol] < _TIGHT[":"] for symbol in symbols)


def fold(items: Sequence[Operand | Operator], tight_colon: bool) -> Expression:
    """The tree for a run. No recursion is used, so the run may be of any length."""
    level = _TIGHT if tight_colon else _LOOSE
    operands: list[Operand] = []
    waiting: list[Operator] = []
    for item in items:
        if not isinstance(item, Operator):
            operands.append(item)
            continue
        if item.symbol not in (*_PREFIXES, "^"):  # these group from the right
            while waiting and level[waiting[-1].symbol] >= level[item.symbol]:
                _check_not_chained(waiting[-1], item)
                _apply(waiting.pop(), operands)
        waiting.append(item)
    while waiting:
        _apply(waiting.pop(), operands)
    return _bare(operands[0])


def _bare(operand: Operand) -> Expression:
    return operand.inner if isinstance(operand, Bracketed) else operand


def _apply(operator: Operator, operands: list[Operand]) -> None:
    right = operands.pop()
    if operator.symbol in _PREFIXES:
        span = Span(right.span.source, operator.span.start, right.span.end)
        operands.append(Call(operator.symbol, (_bare(right),), span))
        return
    left = operands.pop()
    span = Span(right.span.source, left.span.start, right.span.end)
    pair = (_bare(left), _bare(right))
    operands.append(
        Range(*pair, span) if operator.symbol == ":" else Call(operator.symbol, pair, span)
    )


def _check_not_chained(first: Operator, second: Operator) -> None:
    if first.symbol == second.symbol == ":":
        raise BugsError(
            "a range has only one ':'",
            second.span,
            hint="ranges go up in steps of 1; for another step, compute the index, as in x[2*i]",
        )
    if first.symbol in COMPARISONS and second.symbol in COMPARISONS:
        raise BugsError("comparisons cannot be chained", second.span, hint="write a < b && b < c")


def check_size(expression: Expression) -> None:
    """Refuse a tree that the stages which recurse over it could not take."""
    if expression.span.end - expression.span.start <= MAX_DEPTH:
        return  # every level takes a character at least
    stack, terms = [(expression, 1)], 0
    while stack:
        item, depth = stack.pop()
        terms += 1
        if depth > MAX_DEPTH or terms > MAX_TERMS:
            excess = (
                f"{MAX_DEPTH} operations deep" if depth > MAX_DEPTH else f"{MAX_TERMS:,} parts long"
            )
            start = expression.span.start
            raise BugsError(
                f"this expression is more than {excess}",
                Span(item.span.source, start, start + 1),
                hint="use sum, prod or inprod, or give parts of it names of their own with <-",
            )
        if isinstance(item, Reference):
            stack += [(index, depth + 1) for index in item.indices or () if index is not None]
        elif isinstance(item, Range):
            stack += [(item.first, depth + 1), (item.last, depth + 1)]
        elif isinstance(item, Call):
            for place, argument in enumerate(item.arguments):
                same_run = place == 0 and _is_sum(item) and _is_sum(argument)
                stack.append((argument, depth + (not same_run)))


def _is_sum(expression: Expression) -> bool:
    return isinstance(expression, Call) and expression.name in ("+", "-")
