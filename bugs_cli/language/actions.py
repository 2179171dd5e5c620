"""The grammar's actions: they make the tree, and note how it was spelt."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple, cast

from bugs_cli.errors import BugsError, Source, Span, nearest
from bugs_cli.language import syntax
from bugs_cli.language.operators import (
    Bracketed,
    Operand,
    Operator,
    check_size,
    colon_matters,
    fold,
)
from bugs_cli.language.syntax import Call, Expression, Reference, Statement

LINKS = ("log", "logit", "probit", "cloglog")


class Word(NamedTuple):
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Actions:
    """The state of one parse. Methods that return nothing keep their result here."""

    def __init__(self, source: Source, tight_colon: bool) -> None:
        self.source = source
        self.tight_colon = tight_colon
        self.constants: list[syntax.Constant] = []
        self.declarations: list[syntax.Declaration] = []
        self.sources: list[syntax.FileSource] = []
        self.data_statements: list[Statement] = []
        self.ambiguous: list[Span] = []  # where the colon's precedence matters
        self.spellings: dict[str, Span] = {}  # first use of each form that the tree does not keep

    def span(self, start: int, end: int) -> Span:
        return Span(self.source, start, end)

    def _spelt(self, form: str, word: Word) -> None:
        self.spellings.setdefault(form, self.span(word.start, word.end))

    def number(self, word: Word) -> syntax.Number:
        span = self.span(word.start, word.end)
        if math.isinf(value := float(word.text)):
            raise BugsError("this number is too large: the limit is about 1.8E308", span)
        return syntax.Number(value, span)

    def reference(
        self, name: Word, indices: tuple[Expression | None, ...] | None, last: Word
    ) -> Reference:
        return Reference(name.text, indices, self.span(name.start, last.end))

    def call(self, name: Word, arguments: list[Expression], closing: Word) -> Call:
        return Call(name.text, tuple(arguments), self.span(name.start, closing.end))

    def bracketed(self, opening: Word, inner: Expression, closing: Word) -> Bracketed:
        if isinstance(inner, syntax.Range):
            self._spelt("vector range", opening)
        return Bracketed(inner, self.span(opening.start, closing.end))

    def prefixes(self, word: Word) -> list[Operator]:
        return [
            Operator("neg" if sign == "-" else sign, self.span(place, place + 1))
            for place, sign in enumerate(word.text, word.start)
            if sign in "-!"
        ]

    def operator(self, word: Word) -> Operator:
        return Operator("^" if word.text == "**" else word.text, self.span(word.start, word.end))

    def expression(self, items: list[Operand | Operator]) -> Expression:
        # Two ranges in one run, as in 1:3 + 4:6, can only be JAGS's vectors.
        vectors = sum(isinstance(item, Operator) and item.symbol == ":" for item in items) > 1
        tree = fold(items, self.tight_colon or vectors)
        if vectors:
            self.spellings.setdefault("vector range", tree.span)
        elif len(items) > 3 and colon_matters(items):
            self.ambiguous.append(tree.span)
        return tree

    def bounds(
        self, kind: Word, low: Expression | None, high: Expression | None, closing: Word
    ) -> syntax.Bounds:
        _check_sizes(low, high)
        letter = cast(Literal["I", "C", "T"], kind.text[0])
        return syntax.Bounds(letter, low, high, self.span(kind.start, closing.end))

    def drawn(self, left: Reference | Call, right: Call, bounds: syntax.Bounds | None) -> Statement:
        _check_sizes(left, right)
        if isinstance(left, Call):
            raise BugsError(
                f"the left side of ~ must be a variable, not {left.name}(...)",
                left.span,
                hint=f"write z ~ {right.name}(...), with z <- {left.span.text} for data "
                f"or {left.span.text} <- z for a parameter",
            )
        span = self.span(left.span.start, (bounds or right).span.end)
        return syntax.Stochastic(left, right, bounds, span)

    def assigned(self, left: Reference | Call, sign: Word, right: Expression) -> Statement:
        _check_sizes(left, right)
        span = self.span(left.span.start, right.span.end)
        if sign.text == "=":
            self._spelt("=", sign)
        elif len(sign.text) > 2:
            self._spelt("< -", sign)
        if isinstance(left, Reference):
            return syntax.Logical(left, None, right, span)
        plain = all(isinstance(argument, Reference) for argument in left.arguments)
        if plain and (left.name, len(left.arguments)) in (("D", 2), ("F", 1)):
            return syntax.Equation(left, right, span)
        return syntax.Logical(_linked(left), left.name, right, span)

    def loop(
        self, keyword: Word, counter: Word, values: Expression, closing: Word, body: list[Statement]
    ) -> syntax.Loop:
        check_size(values)
        return syntax.Loop(counter.text, values, tuple(body), self.span(keyword.start, closing.end))

    def heading(self, keyword: Word, title: Word | None) -> None:
        if self.declarations:
            self.spellings.setdefault("var first", self.declarations[0].span)
        self._spelt("model", keyword)
        if title:
            self._spelt("model name", title)

    def constant(self, name: Word, value: Expression) -> None:
        check_size(value)
        span = self.span(name.start, value.span.end)
        _check_new(name.text, span, self.constants)
        self.constants.append(syntax.Constant(name.text, value, span))

    def declaration(self, declared: Reference) -> None:
        check_size(declared)
        name = declared.name
        sizes = [size for size in declared.indices or () if size is not None]
        if len(sizes) < len(declared.indices or ()) or any(
            isinstance(s, syntax.Range) for s in sizes
        ):
            raise BugsError(
                f"the declaration of {name} must give a size for each dimension",
                declared.span,
                hint=f"write it as {name}[N] or {name}[N, M]",
            )
        _check_new(name, declared.span, self.declarations)
        self.declarations.append(syntax.Declaration(name, tuple(sizes), declared.span))

    def data_block(self, keyword: Word, body: Iterable[Statement]) -> None:
        self._spelt("data block", keyword)
        self.data_statements.extend(body)

    def files(self, keyword: Word, parts: list[tuple[list[Word], Word]]) -> None:
        kind = cast(Literal["data", "inits"], keyword.text)
        for names, path in parts:
            span = self.span(path.start, path.end)
            self.sources.append(
                syntax.FileSource(kind, tuple(name.text for name in names), path.text[1:-1], span)
            )


def _check_sizes(*expressions: Expression | None) -> None:
    for expression in expressions:
        if expression is not None:
            check_size(expression)


def _check_new(
    name: str, span: Span, earlier: Iterable[syntax.Constant | syntax.Declaration]
) -> None:
    for other in earlier:
        if other.name == name:
            raise BugsError(f"{name} is declared twice, first on line {other.span.line}", span)


def _linked(left: Call) -> Reference:
    """The variable inside a link function on the left of an arrow."""
    if left.name not in LINKS:
        guess = nearest(left.name, LINKS)
        inside = left.span.text.partition("(")[2][:-1]
        raise BugsError(
            f"{left.name} is not a link function, so it cannot stand on the left of <-",
            left.span,
            notes=["the link functions are log, logit, probit and cloglog"],
            hint=f"did you mean {guess}?"
            if guess
            else f"move it to the right side, or for an index write {left.name}[{inside}]",
        )
    if len(left.arguments) != 1 or not isinstance(left.arguments[0], Reference):
        raise BugsError(
            f"{left.name} on the left of <- must hold just one variable",
            left.span,
            hint=f"write it as {left.name}(mu[i]) <- ...",
        )
    return left.arguments[0]
