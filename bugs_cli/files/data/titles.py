"""What a heading above a list, or the name given to one, says that the list is for."""

import re

from bugs_cli.errors import Span
from bugs_cli.files.data.contents import Role

_INITS = (
    r"\b(?:inits?|initials|initiali[sz]ations?|(?:initial|start|starting) (?:values?|vals?))\b"
    r"|^(?:initial|chain)(?: \d+)?$"
)
_DATA = r"^(?:the )?data(?:sets?)?\b|^(?:[^\W\d]+ ){1,2}data(?: ?sets?)?(?: \d+)?$|^observations$"
# These speak of data that the list below does not hold.
_NOT_DATA = (
    r"\b(?:missing|latent|augmented|censored|no|for|from|of|to|with|without) (?:\w+ )?data\b"
    r"|\b(?:files?|see|click|separate(?:ly)?|above|elsewhere|omitted|not|txt|dat|csv|odc)\b"
)
_MOST_WORDS = 12


def role_of(heading: str) -> Role | None:
    words = re.findall(r"[^\W\d_]+|\d+", heading[:200].lower())
    text = " ".join(words)
    if len(words) > _MOST_WORDS:
        return None
    inits = re.search(_INITS, text)
    if re.search(_DATA, text) and not re.search(_NOT_DATA, text):
        return None if inits else "data"
    return "inits" if inits and not re.search(r"\b(?:and|no) init|\band data\b", text) else None


def role_above(before: Span) -> Role | None:
    """`before` is the text between a list and whatever precedes it. Comments count."""
    lines = before.source.text[before.start : before.end].split("\n")
    if before.start and len(lines) > 1:
        del lines[0]  # a remark at the end of a line belongs to that line
    for line in reversed([line for line in lines if re.search(r"\w", line)][-2:]):
        if "list(" in line.replace(" ", ""):
            return None  # the heading belongs to a list that is commented out
        # The heading may stand above a remark in brackets, or above the number of a chain.
        if (role := role_of(line)) or not re.match(r"[\s#]*\(", line):
            return role
    return None
