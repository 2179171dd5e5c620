"""Lists kept in one file, as WinBUGS users keep them: which are data, and which are inits."""

import re
from collections.abc import Collection

from bugs_cli.characters import plain_but_quotes
from bugs_cli.errors import BugsError, Notice, Span
from bugs_cli.files.data.contents import Contents, Layout
from bugs_cli.files.data.reading import find_outside_comments, left_over, read_sections
from bugs_cli.language.names import names_of, responses_of
from bugs_cli.language.parser import Reading
from bugs_cli.language.prescan import FILE_LINE
from bugs_cli.language.syntax import ModelText


def read_pasted(reading: Reading, layout: Layout, notices: list[Notice]) -> list[Contents]:
    """The lists and tables above and below the model."""
    source = reading.model.source
    text = plain_but_quotes(source.text)
    above, before = read_sections(source, text[: reading.start], 0, layout)
    below, after = read_sections(source, text, reading.model.end, layout)
    notices += left_over(after[1:]) or left_over(after[:1], arrays_only=True)
    for span in before + after:
        if not span.text:
            continue
        if span.start >= reading.model.end and (line := find_outside_comments(FILE_LINE, span)):
            message = "this line names a file, but stands below the model"
            raise BugsError(message, line, hint="move it above the model's braces, or delete it")
        if stray := find_outside_comments(
            r"(?<![\w.])[\w.]+[ \t]*(?:\[[^]\n]{0,80}\])?\)?[ \t]*(?:~|<-(?!\s*list\b|\s*\Z))", span
        ):
            _check_not_closed_early(reading, stray, span)
            notices.append(Notice("this stands outside the model's braces, and is ignored", stray))
            break
    return above + below


def _check_not_closed_early(reading: Reading, stray: Span, around: Span) -> None:
    model = reading.model
    brace = find_outside_comments("[{}]", around)
    rest = re.sub(r"#[^\n]*", "", model.source.text[around.start : around.end])
    if around.start == model.end and brace and rest.count("}") > rest.count("{"):
        raise BugsError(
            f"syntax error: this '}}' closes the model, but statements follow on line {stray.line}",
            Span(model.source, model.end - 1, model.end),
            hint="there is a '}' too many here or above, or a loop lacks its '{'",
        )


def sort_lists(
    parts: list[Contents], model: ModelText, known: Collection[str]
) -> tuple[list[Contents], list[Contents]]:
    """The data and the inits among `parts`. `known` has the names that other data give."""
    names = names_of(model)
    constants = names.read - names.stochastic - names.logical - set(known)
    responses = names.stochastic - names.read
    keys = [(part.values.keys() | part.unusable.keys()) & names.used for part in parts]
    roles = [part.role for part in parts]
    data: list[Contents] = []
    inits: list[Contents] = []
    for place, (part, given) in enumerate(zip(parts, keys, strict=True)):
        others = set().union(*keys[:place], *keys[place + 1 :])
        if place and not roles[place] and roles[place - 1] == "inits" and given <= keys[place - 1]:
            roles[place] = "inits"  # another chain under the same heading
        if roles[place]:
            is_data = roles[place] == "data"
        elif given - names.stochastic - names.logical:
            is_data = True  # it gives something that only data can
        elif place == 0:
            only_parameters = bool(given) and not given & responses
            data_comes_later = bool(given - responses and others & constants)
            is_data = not (only_parameters or data_comes_later)
        else:
            is_data = bool(given) and given <= responses and not given & (others | set(known))
        (data if is_data else inits).append(part)
    if not names.stochastic & {*known, *(name for part in data for name in part.values)}:
        # Nothing would be observed, so a response counts although a residual or the like reads it.
        responses = responses_of(model)
        for part, role, given in zip(parts, roles, keys, strict=True):
            if not role and part in inits and given and given <= responses:
                inits.remove(part)
                data.append(part)
                break
    return data, inits


def describe_sorting(data: list[Contents], inits: list[Contents]) -> Notice:
    def at(part: Contents) -> str:
        assert part.span
        return f"the {'table' if part.format == 'rectangular' else 'list'} at line {part.span.line}"

    first = (data + inits)[0].span
    assert first
    roles = [f"{at(part)} as data" for part in data]
    roles += [
        f"{at(part)} as initial values for chain {number}" for number, part in enumerate(inits, 1)
    ]
    return Notice(f"in {first.source.name}, took {', '.join(roles)}", severity="note")
