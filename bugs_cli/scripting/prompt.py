"""The interactive prompt, with history and completion."""

import glob
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_state_path

from bugs_cli.api.notices import failure_notice
from bugs_cli.errors import Notice
from bugs_cli.report.streams import write
from bugs_cli.scripting.interpreter import PROMPT, Interpreter, ScriptFailed
from bugs_cli.scripting.languages import LANGUAGES
from bugs_cli.scripting.session import Quit, Session
from bugs_cli.scripting.statements import CommentStripper

HISTORY_LENGTH = 1000
_DELIMITERS = " \t(),'\""


def converse(interpreter: Interpreter) -> None:
    """Take commands until q() or the end of input. Errors and Ctrl-C return to the prompt."""
    session = interpreter.session
    without_comments = CommentStripper()
    write('Start with compile("model.bug"). help() lists the commands; q() leaves.', sys.stderr)
    with _line_editing(session):
        while True:
            try:
                interpreter.execute(without_comments(_read_line()))
            except EOFError:
                write("", sys.stderr)
                return
            except KeyboardInterrupt as interrupt:
                write("", sys.stderr)
                if interrupt.args:
                    session.transcript.tell.again(Notice(interrupt.args[0], severity="note"))
            except Quit:
                raise
            except ScriptFailed as failure:
                session.transcript.tell.again(failure.notice)
            except Exception as error:
                session.transcript.tell.again(failure_notice(error))


def completions(session: Session, before: str, word: str) -> list[str]:
    """What `word` may become, given the text before it: a command, a file or a node."""
    if not before.strip():
        # The languages share many stems, so the one in use goes first, and alone if it can.
        for dialects in ([session.dialect or "classic"], list(LANGUAGES)):
            names = {
                name + (" " if dialect == "jags" else "(")
                for dialect in dialects
                for name in LANGUAGES[dialect]
                if name.startswith(word)
            }
            if names:
                return sorted(names)
        return []
    if re.search(r"""['"]$|\b(in|to|run|cd)\s+$""", before):
        paths = sorted(glob.glob(glob.escape(word) + "*"))
        return [path + os.sep if os.path.isdir(path) else path for path in paths]
    nodes = [*session.model.graph.variables, "deviance"] if session.model else []
    return sorted({name for name in nodes if name.startswith(word)})


def _read_line() -> str:
    if sys.stdout.isatty():
        return input(PROMPT)
    print(PROMPT, end="", file=sys.stderr, flush=True)  # stdout is for results
    return input()


@contextmanager
def _line_editing(session: Session) -> Iterator[None]:
    try:
        import readline
    except ImportError:  # Windows has none, and its console edits lines itself
        yield
        return

    def complete(word: str, number: int) -> str | None:
        found = completions(session, readline.get_line_buffer()[: readline.get_begidx()], word)
        return found[number] if number < len(found) else None

    readline.set_completer(complete)
    readline.set_completer_delims(_DELIMITERS)
    libedit = "libedit" in (readline.__doc__ or "")
    readline.parse_and_bind("bind ^I rl_complete" if libedit else "tab: complete")
    readline.set_history_length(HISTORY_LENGTH)
    # Without a home folder, platformdirs raises RuntimeError and no history is kept.
    with suppress(OSError, RuntimeError):
        readline.read_history_file(_history_file())
    try:
        yield
    finally:
        with suppress(OSError, RuntimeError):
            _history_file().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            readline.write_history_file(_history_file())


def _history_file() -> Path:
    return user_state_path("pybugs", appauthor=False) / "history"
