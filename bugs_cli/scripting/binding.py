"""Commands are plain functions of a session. Their signatures give the checks and the help.

A parameter annotated `int` takes a whole number; keyword-only parameters are JAGS options.
"""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from bugs_cli.errors import BugsError, Notice
from bugs_cli.scripting.session import Session
from bugs_cli.scripting.statements import Statement

Command = Callable[..., None]
Language = Mapping[str, Command]


def bind(command: Command, session: Session, statement: Statement) -> inspect.BoundArguments:
    signature = inspect.signature(command, eval_str=True)
    try:
        bound = signature.bind(session, *statement.arguments, **statement.options)
    except TypeError:
        expected = usage(statement.name, command, statement.bracketed)
        raise BugsError(f"wrong arguments for {statement.name}", hint=f"write {expected}") from None
    for name, value in bound.arguments.items():
        if signature.parameters[name].annotation in (int, int | None):
            bound.arguments[name] = whole(value, name)
    bound.apply_defaults()
    return bound


def usage(name: str, command: Command, bracketed: bool) -> str:
    text = ""
    for parameter in list(inspect.signature(command).parameters.values())[1:]:
        word = parameter.name.strip("_").upper()
        if parameter.kind is parameter.KEYWORD_ONLY:
            word = f", {parameter.name}({word})"
        elif parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        elif text or not bracketed:
            word = f", {word}" if text else f" {word}"
        text += word if parameter.default is parameter.empty else f"[{word}]"
    return f"{name}({text})" if bracketed else name + text


def whole(text: str, what: str) -> int:
    """R writes 100000 as 1e+05, so any notation for a whole number is taken."""
    try:
        if text.isdecimal() or float(text).is_integer():
            return int(text) if text.isdecimal() else int(float(text))
    except ValueError:
        pass
    raise BugsError(f"{what.strip('_').upper()} must be a whole number, not '{text}'")


def accepted(session: Session, *arguments: str, **options: str) -> None:
    """Accepted; there is nothing to do."""


def skipped(message: str) -> Command:
    """A command whose absence changes no result, so that the script may go on."""

    def skip(session: Session, *arguments: Any, **options: Any) -> None:
        session.transcript.tell(Notice(message, severity="note"))

    skip.__doc__ = "Skipped, with a note."
    return skip


def refused(message: str, hint: str = "") -> Command:
    def refuse(session: Session, *arguments: Any, **options: Any) -> None:
        raise BugsError(message, hint=hint)

    refuse.__doc__ = "Refused."
    return refuse


tuning = skipped("pybugs chooses and tunes its own samplers, so commands for that are skipped")
