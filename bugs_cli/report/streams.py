"""Writing to stdout and stderr: a reader that has gone away is no error."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO


def write(text: str, stream: TextIO | None = None) -> None:
    """Write a line or more to stdout, or to `stream`."""
    stream = stream or sys.stdout
    with reader_may_leave(stream):
        stream.write(text + "\n")


@contextmanager
def reader_may_leave(stream: TextIO) -> Iterator[None]:
    try:
        yield
        stream.flush()
    except BrokenPipeError:
        # Later writes, and the flush at exit, must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def printable(text: str) -> str:
    """The text with each control character spelt out, so that a file cannot drive the terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text.replace("\t", "    "))


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
