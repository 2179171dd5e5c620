"""One grammar for classic BUGS, WinBUGS, OpenBUGS and JAGS, read by recursive descent.

It never goes back: where something must follow and does not, it raises the message that
`syntax_errors` has for that state. An expression is read as a flat run, and precedence is applied
afterwards, so time is linear in the text. A parser library would take longer to import than a small
model takes to sample.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import NoReturn, TypeVar

from bugs_cli.language.actions import Actions, Word
from bugs_cli.language.operators import Operand, Operator
from bugs_cli.language.syntax import Bounds, Call, Expression, Reference, Statement
from bugs_cli.language.syntax_errors import NAME, syntax_error

Item = TypeVar("Item")

_NUMBER = r"(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]+)?(?![\w.])"
_BINARY = r"\*\*|%\*%|&&|\|\||[<>=!]=|<(?!-)|/(?!/)|[-+*^:>]"
_ARROW = r"<\s*-|=(?!=)|\u2190"
_BOUNDS = r"[ICT]\s*\("
_RESERVED = r"(?:if|while|list)\s*\(|for\s+\w+\s+in\b"
_TITLE = r"(?!(?:const|var|data|inits)\s+[^\s;{])\w[\w.-]*"
_BOUNDARY = r"(?![\w.])"


@cache
def _after_space(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"[ \t\r\n]*+({pattern})")


class Grammar:
    """A method for each rule, which reads it from the present place in `code`."""

    def __init__(self, actions: Actions, code: str) -> None:
        self.actions, self.code, self.place = actions, code, 0

    def _ahead(self, pattern: str) -> re.Match[str] | None:
        return _after_space(pattern).match(self.code, self.place)

    def _take(self, pattern: str) -> Word | None:
        if (found := self._ahead(pattern)) is None:
            return None
        self.place = found.end()
        return Word(found[1], found.start(1))

    def _fail(self, state: str) -> NoReturn:
        self._take("")
        raise syntax_error(state, self.actions.source, self.code, self.place)

    def _need(self, pattern: str, state: str) -> Word:
        return self._take(pattern) or self._fail(state)

    def _several(self, rule: Callable[[], Item]) -> list[Item]:
        items = [rule()]
        while self._take(","):
            items.append(rule())
        return items

    def whole(self, rule: Callable[[], Item]) -> Item:
        """What the rule makes of all the code."""
        made = rule()
        self._need(r"\Z", "end")
        return made

    def _optional_expression(self) -> Expression | None:
        """None for an empty place, as in x[, 1] or T(0, )."""
        return None if self._ahead(r"[],)]") else self.expression()

    def _reference(self, name: Word) -> Reference:
        if not self._take(r"\["):
            return self.actions.reference(name, None, name)
        indices = self._several(self._optional_expression)
        return self.actions.reference(name, tuple(indices), self._need("]", "index"))

    def _call_or_reference(self, name: Word) -> Call | Reference:
        return self._call(name) if self._take(r"\(") else self._reference(name)

    def _call(self, name: Word) -> Call:
        arguments = [] if self._ahead(r"\)") else self._several(self.expression)
        return self.actions.call(name, arguments, self._need(r"\)", "argument"))

    def _operand(self) -> list[Operand | Operator]:
        """With the signs before it."""
        if name := self._take(NAME):
            return [self._call_or_reference(name)]
        if number := self._take(_NUMBER):
            return [self.actions.number(number)]
        if opening := self._take(r"\("):
            return [self.actions.bracketed(opening, self.expression(), self._need(r"\)", "close"))]
        signs = self._need(r"[-+!][-+!\s]*", "operand")
        return [*self.actions.prefixes(signs), *self._operand()]

    def expression(self) -> Expression:
        items = self._operand()
        while operator := self._take(_BINARY):
            items += [self.actions.operator(operator), *self._operand()]
        return self.actions.expression(items)

    def _bounds(self) -> Bounds | None:
        if not (kind := self._take(_BOUNDS)):
            return None
        lower = self._optional_expression()
        self._need(",", "bounds")
        upper = self._optional_expression()
        bounds = self.actions.bounds(kind, lower, upper, self._need(r"\)", "bounds"))
        return self._fail("more bounds") if self._ahead(_BOUNDS) else bounds

    def _relation(self, name: Word) -> Statement:
        left = self._call_or_reference(name)
        if not self._take("~"):
            return self.actions.assigned(left, self._need(_ARROW, "relation"), self.expression())
        distribution = self._need(NAME + r"(?=\s*\()", "distribution")
        self._need(r"\(", "distribution")
        return self.actions.drawn(left, self._call(distribution), self._bounds())

    def _loop(self, keyword: Word) -> Statement:
        counter = self._need(NAME, "counter")
        self._need("in" + _BOUNDARY, "in")
        values, closing = self.expression(), self._need(r"\)", "close")
        return self.actions.loop(keyword, counter, values, closing, self._block("loop body"))

    def statements(self) -> list[Statement]:
        found: list[Statement] = []
        while True:
            if keyword := self._take(r"for\s*\("):
                found.append(self._loop(keyword))
            elif self._ahead(_RESERVED):
                self._fail("statement")
            elif name := self._take(NAME):
                found.append(self._relation(name))
            elif not self._take(";"):
                return found

    def _block(self, state: str) -> list[Statement]:
        self._need("{", state)
        body = self.statements()
        self._need("}", "statement")
        return body

    def _name(self) -> Word:
        return self._need(NAME, "name")

    def _constant(self) -> None:
        name = self._name()
        self._need("=", "constant")
        self.actions.constant(name, self.expression())

    def _declaration(self) -> None:
        self.actions.declaration(self._reference(self._name()))

    def _file_source(self) -> tuple[list[Word], Word]:
        names = [] if self._ahead("in" + _BOUNDARY) else self._several(self._name)
        self._need("in" + _BOUNDARY, "source")
        return names, self._need(r""""[^"\n]+"|'[^'\n]+'""", "file name")

    def file(self) -> list[Statement]:
        """The model's statements. The actions keep what stands before them."""
        while not self._ahead("{"):
            if keyword := self._take(r"(?i:model)(?![^\W\d_])"):
                self.actions.heading(keyword, self._take(_TITLE))
            elif self._take("const" + _BOUNDARY):
                self._several(self._constant)
            elif self._take("var" + _BOUNDARY):
                self._several(self._declaration)
            elif keyword := self._take(r"data(?=\s*\{)"):
                self.actions.data_block(keyword, self._block("model"))
            elif keyword := self._take(f"(?:data|inits){_BOUNDARY}"):
                self.actions.files(keyword, self._several(self._file_source))
            else:
                self._need(";", "model")
        return self._block("model")
