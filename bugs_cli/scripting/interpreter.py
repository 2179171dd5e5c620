"""Carrying out the lines of a script, and saying which one failed."""

import os
from collections.abc import Iterable
from dataclasses import replace

from bugs_cli.errors import BugsError, Notice, Source, Span
from bugs_cli.files.text import read_source
from bugs_cli.report.notices import failure_notice
from bugs_cli.scripting import jags
from bugs_cli.scripting.binding import call
from bugs_cli.scripting.languages import find_command
from bugs_cli.scripting.session import Quit, Session
from bugs_cli.scripting.statements import CommentStripper, parse_statement

PROMPT = "Bugs> "


class ScriptFailed(Exception):
    """An error that already has its place in the script."""

    def __init__(self, notice: Notice) -> None:
        self.notice = notice


class Interpreter:
    def __init__(self, sampler: str, seed: int) -> None:
        self.session = Session(sampler, seed, self.run_file)
        self._open_scripts: list[str] = []

    def execute(self, line: str) -> None:
        """Carry out one line that has no comments."""
        if not line.strip(" \t\n;"):
            return
        self.session.transcript.record(PROMPT + line.strip())
        statement = parse_statement(line, jags.COMMANDS)
        call(find_command(statement, self.session.dialect), self.session, statement)

    def run_file(self, path: str) -> None:
        identity = os.path.realpath(path)
        if identity in self._open_scripts:
            raise BugsError(f"{path} is already running, and would run itself for ever")
        source = read_source(path, "script")
        self._open_scripts.append(identity)
        try:
            self.run_lines(source.text.split("\n"), path)
        finally:
            self._open_scripts.pop()

    def run_lines(self, lines: Iterable[str], name: str) -> None:
        """Stop at the first line that fails."""
        without_comments = CommentStripper()
        for number, line in enumerate(lines, 1):
            code = without_comments(line)
            try:
                self.execute(code)
            except (Quit, ScriptFailed):
                raise
            except Exception as error:
                # Blank lines stand in for the earlier ones, which a stream no longer has.
                source, start = Source(name, "\n" * (number - 1) + line), number - 1
                span = Span(
                    source, start + len(code) - len(code.lstrip()), start + len(code.rstrip())
                )
                raise ScriptFailed(_placed(failure_notice(error), span)) from None
        if without_comments.inside:
            raise BugsError(f"{name} ends inside a /* comment")


def _placed(notice: Notice, span: Span) -> Notice:
    if notice.span is None:
        return replace(notice, span=span)
    return replace(notice, notes=(*notice.notes, f"in {span.text} at {span}"))
