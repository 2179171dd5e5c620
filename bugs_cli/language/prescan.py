"""A first, cheap pass: find the model in its file, blank the comments, and enforce the limits."""

import re
from itertools import islice
from typing import NamedTuple

from bugs_cli.characters import plain
from bugs_cli.errors import BugsError, Source, Span
from bugs_cli.language.limits import MAX_NESTING, MAX_TOKENS
from bugs_cli.language.syntax_errors import misaligned_brace

_MARK = re.compile(r"""#[^\n]*|/\*.*?(?:\*/|\Z)|"[^"\n{}]*"|'[^'\n{}]*'|[][(){}]""", re.DOTALL)
_HEADER = re.compile(
    r"\s*(?:model\s*+[\w.-]*+\s*+(?:[;{]|const\b|var\b)|(?:var|const)\s|data\s*\{|\{)", re.I
)
_MODEL_LINE = re.compile(r"^[ \t]*model\b\s*+[\w.]*+\s*+[;{]", re.IGNORECASE | re.MULTILINE)
# Stricter than _HEADER, since a line of a title may start with any of these words.
FILE_LINE = (
    r"^[ \t]*(?i:data|inits)\s++(?:[\w.]++\s*+,\s*+)*+(?:(?!(?i:in)\b)[\w.]++\s++)?(?i:in)\s*+"
    r"""(?:["'][^"'\n]++["'][ \t]*+(?:[;,]|$|model\b|inits\b|data\b)|[^\s;]++[ \t]*+;)"""
)
_DECLARATION_LINE = (
    r"^[ \t]*(?:data\s*+\{|const\s++[\w.]++\s*+=|var\s++(?:[\w.]++\s*+,\s*+)*+[\w.]++\s*+[\[;])"
)
_DATA_BLOCK = re.compile(r"(?<![\w.])data$")


class Extent(NamedTuple):
    """`code` is the file up to `end`, with spaces for comments and for all before `start`."""

    code: str
    start: int
    end: int
    block_comment: Span | None
    unclosed: bool  # the model's last brace was missing, and `code` has been given one


def find_model(source: Source) -> Extent:
    """The part of the file to parse. WinBUGS skips a title above the model and all below it."""
    text = plain(source.text)
    pieces: list[str] = []
    position = braces = brackets = marks = 0
    end, block_comment, in_data_block, last_words = len(text), None, False, ""
    for mark in _MARK.finditer(text):
        token, between = mark[0], text[position : mark.start()]
        span = Span(source, mark.start(), mark.start() + 1)
        last_words = between.rstrip() or last_words
        position = mark.end()
        if token[0] in "#/":
            if token[0] == "/":
                _check_closed(token, span)
                block_comment = block_comment or span
            pieces += [between, _blank(token)]
            continue
        pieces += [between, token]
        if token == "{" and not braces:
            in_data_block = bool(_DATA_BLOCK.search(last_words[-5:]))
        braces += (token == "{") - (token == "}" and braces > 0)
        brackets = max(0, brackets + (token in "([") - (token in ")]"))
        if braces + brackets > MAX_NESTING:
            raise BugsError(
                f"brackets are nested more than {MAX_NESTING} deep",
                span,
                hint="check that each is closed, or give inner parts names of their own with <-",
            )
        marks += 1
        if marks > MAX_TOKENS:
            raise _too_long(source)
        if token == "}" and not braces and not in_data_block:
            end = position
            break
    code = "".join(pieces) + text[position:end]
    start = _below_title(code)
    if too_many_tokens(code[start:]):
        raise _too_long(source)
    code = _blank(code[:start]) + code[start:]
    unclosed = braces == 1 and not brackets and not in_data_block and _only_last_brace_missing(code)
    return Extent(code + "}" * unclosed, start, end, block_comment, unclosed)


def _below_title(code: str) -> int:
    """Where the model starts: at the word model, or at a declaration above that."""
    if _HEADER.match(code) or not (model := _MODEL_LINE.search(code)):
        return 0
    if not (above := code[: model.start()]).strip():
        return model.start()
    declaration = re.search(f"{FILE_LINE}|{_DECLARATION_LINE}", above, re.MULTILINE)
    return (declaration or model).start()


def _only_last_brace_missing(code: str) -> bool:
    """OpenBUGS takes the end of the file for the last '}', and published models rely on that."""
    finished = re.search(r"[\w)\];]$", code.rstrip()[-1:])
    return bool(finished) and not re.search(r"\blist\s*\(", code) and misaligned_brace(code) is None


def too_many_tokens(code: str) -> bool:
    if len(code) <= MAX_TOKENS:
        return False
    return any(islice(re.finditer(r"[\w.]+|\S", code), MAX_TOKENS, None))


def _blank(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))


def _check_closed(comment: str, span: Span) -> None:
    if not comment[2:].endswith("*/"):
        raise BugsError("this comment is never closed", span, hint="end it with */")


def _too_long(source: Source) -> BugsError:
    return BugsError(
        f"{source.name} is too long for a model: the limit is {MAX_TOKENS:,} names, "
        "numbers and signs",
        hint="write repeated statements as a loop, and keep numbers in a data file",
    )
