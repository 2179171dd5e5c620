"""Characters that are not what they seem: look-alikes in typed text, and control characters."""

import re

_LOOK_ALIKES = {
    " ": "\f\v\r\x1a\u00a0\u2002\u2003\u2007\u2009\u200a\u200b\u202f\u3000\ufeff",
    "-": "\u2010\u2011\u2012\u2013\u2212",
    "~": "\u02dc\u223c\uff5e",
    "*": "\u2217",
    "(": "\uff08",
    ")": "\uff09",
}
DOUBLE_QUOTES = "\u201c\u201d\u201e"
SINGLE_QUOTES = "\u2018\u2019"


def plain(text: str) -> str:
    """The text with look-alikes replaced one for one, so that every position is kept."""
    return _replaced(text, _LOOK_ALIKES | {'"': DOUBLE_QUOTES, "'": SINGLE_QUOTES})


def plain_but_quotes(text: str) -> str:
    """For data, where a curly quote inside a label must not end it."""
    return _replaced(text, _LOOK_ALIKES)


def straighten_quotes(text: str, string: str) -> str:
    """Make pairs of curly quotes straight, except inside what the pattern `string` matches."""
    if not any(quote in text for quote in DOUBLE_QUOTES):
        return text
    curly = rf'[{DOUBLE_QUOTES}](?P<inside>[^{DOUBLE_QUOTES}"\n]*+)[{DOUBLE_QUOTES}]'
    return re.sub(
        f"{string}|{curly}", lambda m: m[0] if m["inside"] is None else f'"{m["inside"]}"', text
    )


def without_fences(text: str) -> str:
    """Spaces for the fences that come along when text is copied from a web page."""
    if "```" not in text:
        return text
    return re.sub(r"(?m)^```\w*$", lambda fence: " " * len(fence[0]), text)


def _replaced(text: str, look_alikes: dict[str, str]) -> str:
    for meant, others in look_alikes.items():
        for other in others:
            text = text.replace(other, meant)
    return text


def describe(character: str) -> str:
    """A character as a message shows it: by its code too, if it could be mistaken or unseen."""
    if character == "\ufffd":
        return "a character that is not UTF-8"
    if character.isascii() and character.isprintable():
        return f"'{character}'"
    code = f"U+{ord(character):04X}"
    return f"'{character}' ({code})" if character.isprintable() else f"the character {code}"


def printable(text: str) -> str:
    """The text with each control character spelt out, so that a file cannot drive the terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text.replace("\t", "    "))
