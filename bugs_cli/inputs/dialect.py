"""Choosing a model's dialect: by the user's option, or else its text, or else its data's format."""

from collections.abc import Iterable

from bugs_cli.errors import Notice, Span
from bugs_cli.files.data.contents import Contents
from bugs_cli.language.dialects import Clue
from bugs_cli.language.names import names_of, statements, variables
from bugs_cli.language.parser import Reading
from bugs_cli.language.syntax import Dialect, ModelText, Stochastic

_FORMATS: dict[str, Dialect] = {
    "dump": "jags",
    "list": "winbugs",
    "rectangular": "winbugs",
    "bare": "winbugs",
}
_PROGRAMS = {"jags": "JAGS", "winbugs": "WinBUGS"}
_CHOOSE = "choose with --dialect winbugs or --dialect jags"


def decide(
    reading: Reading, chosen: Dialect | None, files: Iterable[Contents], notices: list[Notice]
) -> tuple[ModelText, ModelText | None]:
    """The model, and JAGS's reading of it if that differs and nothing rules it out."""
    files = list(files)
    if not chosen and reading.dialect == "jags" and (bounds := _censoring(reading.model, files)):
        reading = reading._replace(
            clues=reading.clues | {"winbugs": Clue("winbugs", "I(,) on data", bounds)}
        )
    if certain := chosen or reading.dialect:
        return reading.as_dialect(certain), None
    shown = {_FORMATS[part.format] for part in files if part.format in _FORMATS and part.values}
    if len(shown) == 1 and not reading.clues:
        dialect = shown.pop()
        for span in reading.ambiguous[:1]:
            binds = "tighter" if dialect == "jags" else "looser"
            message = (
                f"going by the data's format, {span.text} is read as in {_PROGRAMS[dialect]}, "
                f"with ':' binding {binds} than arithmetic"
            )
            hint = "parentheses, as in 1:(N-1), mean the same in every dialect"
            notices.append(Notice(message, span, hint=hint, severity="note"))
        return reading.as_dialect(dialect), None
    notices += _undecided(reading)
    rival = reading.as_dialect("jags") if reading.ambiguous and not reading.unclosed else None
    return reading.as_dialect("winbugs"), rival


def _censoring(model: ModelText, files: list[Contents]) -> Span | None:
    """I(,) on data censors them, unless the files too are those of JAGS, where it truncates."""
    if any(part.format == "dump" for part in files):
        return None
    given, read = {name for part in files for name in part.values}, names_of(model).read
    for item in statements(model.body):
        if isinstance(item, Stochastic) and item.bounds and item.bounds.kind == "I":
            name, limits = item.target.name, variables(item.bounds[1:3])
            if name in given or (name not in read and limits & given):
                return item.bounds.span
    return None


def _undecided(reading: Reading) -> list[Notice]:
    notes = tuple(
        f"line {clue.span.line} has {clue.what}, which only {_PROGRAMS[dialect]} accepts"
        for dialect, clue in reading.clues.items()
    )
    message = (
        "nothing shows which dhyper is meant: it is read as OpenBUGS's dhyper(n, m, N, psi), "
        "not JAGS's dhyper(n1, n2, m1, psi)"
    )
    return [
        Notice(message, item.distribution.span, notes=notes, hint=_CHOOSE)
        for item in statements(reading.model.body)
        if isinstance(item, Stochastic) and item.distribution.name == "dhyper"
    ][:1]
