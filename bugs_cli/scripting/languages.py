"""Finding a command among the four script languages, and listing them."""

from bugs_cli.errors import BugsError, nearest
from bugs_cli.report.tables import Table
from bugs_cli.scripting import classic, jags, winbugs
from bugs_cli.scripting.binding import Command, Language, usage
from bugs_cli.scripting.session import Session
from bugs_cli.scripting.statements import Statement


def help_(session: Session, topic: str = "") -> None:
    """List the commands; TOPIC is a command, or classic, winbugs, openbugs or jags."""
    language = topic.lower() or session.dialect or "classic"
    if language in LANGUAGES:
        found = [(language, name) for name in LANGUAGES[language]]
    else:
        found = [(language, topic) for language in LANGUAGES if topic in LANGUAGES[language]]
    if not found:
        raise _unknown(topic)
    rows = []
    for language, name in found:
        command = LANGUAGES[language][name]
        rows.append([usage(name, command, language != "jags"), command.__doc__ or ""])
    session.transcript.table(Table(["command", "what it does"], rows, left=(0, 1)))


LANGUAGES: dict[str, Language] = {
    "classic": {**classic.COMMANDS, "help": help_},
    "winbugs": winbugs.WINBUGS,
    "openbugs": winbugs.OPENBUGS,
    "jags": jags.COMMANDS,
}
# What a newcomer types first, without the brackets.
_BARE: Language = {"help": help_, "q": classic.quit_, "quit": classic.quit_}


def find_command(statement: Statement, dialect: str | None) -> Command:
    """Classic BUGS and WinBUGS share a few names; the way the model was read decides."""
    if not statement.bracketed:
        languages = [jags.COMMANDS, _BARE]
    else:
        windows = dialect in ("winbugs", "openbugs")
        if statement.name == "compile":
            windows = all(argument.isdecimal() for argument in statement.arguments)
        order = ("winbugs", "classic") if windows else ("classic", "winbugs")
        languages = [LANGUAGES[name] for name in (*order, "openbugs")]
    for language in languages:
        if statement.name in language:
            return language[statement.name]
    raise _unknown(statement.name)


def _unknown(name: str) -> BugsError:
    forms = {
        other: usage(other, command, dialect != "jags")
        for dialect, language in reversed(LANGUAGES.items())
        for other, command in language.items()
    }
    meant = name if name in forms else nearest(name, forms)
    hint = f"did you mean {forms[meant]}?" if meant else "help() lists the commands"
    return BugsError(f"unknown command '{name[:60]}'", hint=hint)
