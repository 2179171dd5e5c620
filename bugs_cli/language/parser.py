"""Text to syntax tree: the entry points."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from bugs_cli.characters import plain
from bugs_cli.errors import BugsError, Source, Span
from bugs_cli.language.actions import Actions
from bugs_cli.language.dialects import Clue, find_clues, is_classic
from bugs_cli.language.grammar import Grammar
from bugs_cli.language.limits import MAX_NESTING, MAX_TOKENS
from bugs_cli.language.operators import check_size
from bugs_cli.language.prescan import find_model, too_many_tokens
from bugs_cli.language.syntax import Dialect, Expression, ModelText, Reference, Statement

_FRAMES_A_BRACKET = 10  # the grammar's calls for one level of nesting, with room to spare


class Reading(NamedTuple):
    """A model parsed with WinBUGS's precedence for `:`, and what its text shows of its dialect."""

    model: ModelText
    clues: dict[Dialect, Clue]
    ambiguous: list[Span]  # the ranges that JAGS reads differently
    unclosed: bool  # the file ends where the model's last '}' should be

    @property
    def dialect(self) -> Dialect | None:
        """None if there is no clue, or if the clues disagree."""
        if self.model.dialect == "classic":
            return "classic"
        return next(iter(self.clues)) if len(self.clues) == 1 else None

    def last_character(self) -> Span:
        end = len(self.model.source.text[: self.model.end].rstrip())
        return Span(self.model.source, end - 1, end)

    def as_dialect(self, dialect: Dialect) -> ModelText:
        model = self.model
        if self.unclosed and dialect != "winbugs":
            raise BugsError("syntax error: the model's last '}' is missing", self.last_character())
        if dialect == "jags" and self.ambiguous:
            model = read_model(model.source, tight_colon=True).model
        return replace(model, dialect=dialect)


def parse_model(source: Source, dialect: Dialect | None = None) -> ModelText:
    """The model in the given dialect, or else the one its text shows, or else WinBUGS's."""
    reading = read_model(source)
    return reading.as_dialect(dialect or reading.dialect or "winbugs")


@lru_cache(maxsize=8)  # a simulation study reads one model many times
def read_model(source: Source, tight_colon: bool = False) -> Reading:
    extent = find_model(source)
    actions = Actions(source, tight_colon)
    grammar = Grammar(actions, extent.code)
    with _deep_recursion():
        body = grammar.whole(grammar.file)
    model = ModelText(
        source,
        "winbugs",
        tuple(body),
        tuple(actions.data_statements),
        tuple(actions.constants),
        tuple(actions.declarations),
        tuple(actions.sources),
        extent.end,
    )
    if is_classic(model, actions.spellings):
        model = replace(model, dialect="classic")
    if extent.block_comment:
        actions.spellings["/*"] = extent.block_comment
    clues = {} if model.dialect == "classic" else find_clues(model, actions.spellings)
    return Reading(model, clues, actions.ambiguous, extent.unclosed)


def parse_expression(source: Source) -> Expression:
    """One expression on its own, such as the value of a --set."""
    grammar = _grammar_for(source, tight_colon=False)
    with _deep_recursion():
        expression = grammar.whole(grammar.expression)
    check_size(expression)
    return expression


def parse_statements(source: Source, dialect: Dialect) -> list[Statement]:
    """Statements with no model around them, such as the value of a --define."""
    grammar = _grammar_for(source, tight_colon=dialect == "jags")
    with _deep_recursion():
        return grammar.whole(grammar.statements)


def _grammar_for(source: Source, tight_colon: bool) -> Grammar:
    """For a text that `find_model` has not held to the limits."""
    depth = 0
    for bracket in re.findall(r"[][(){}]", source.text):
        depth = depth + 1 if bracket in "([{" else max(depth - 1, 0)
        if depth > MAX_NESTING:
            raise BugsError(f"{source.name} has brackets nested more than {MAX_NESTING} deep")
    if too_many_tokens(source.text):
        raise BugsError(f"{source.name} has more than {MAX_TOKENS:,} names, numbers and signs")
    return Grammar(Actions(source, tight_colon), plain(source.text))


@lru_cache(maxsize=256)
def parse_reference(text: str) -> Reference:
    """A variable or a part of one, as a monitor names it: `w`, `w[1:3]`, `Sigma[1,]`."""
    hint = "name a variable or a part of one: dy, w[2], w[1:3], Sigma[1,]"
    try:
        found = parse_expression(Source("monitor", text))
    except BugsError as error:
        raise BugsError(f"'{text[:60]}' is not a node: {error.notice.message}", hint=hint) from None
    if not isinstance(found, Reference):
        raise BugsError(f"'{text[:60]}' is not a node", hint=hint)
    return found


@contextmanager
def _deep_recursion() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + _FRAMES_A_BRACKET * MAX_NESTING)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
