"""Object code kept between runs. A missing, read-only or damaged cache costs only time."""

import contextlib
import hashlib
import os
from pathlib import Path

from platformdirs import user_cache_path

from bugs_cli.replacing import replacing

MOST_FILES = 2000


def folder() -> Path:
    """Raises RuntimeError if the user has no home folder."""
    return user_cache_path("pybugs", appauthor=False)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _checksum(key: str, code: bytes) -> bytes:
    """A checksum that reveals a damaged file, or one that has been renamed."""
    return hashlib.sha256(key.encode() + code).digest()


def fetch(key: str) -> bytes | None:
    try:
        with (folder() / key).open("rb") as file:
            if hasattr(os, "getuid") and os.fstat(file.fileno()).st_uid != os.getuid():
                return None  # another user's code is never run
            checksum, code = file.read(32), file.read()
    except (OSError, RuntimeError):
        return None
    return code if checksum == _checksum(key, code) else None


def keep(key: str, code: bytes) -> None:
    with contextlib.suppress(OSError, RuntimeError):
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(folder() / key, "wb", permissions=0o600) as file:
            file.write(_checksum(key, code) + code)
        entries = list(os.scandir(folder()))
        if len(entries) > MOST_FILES:
            for entry in sorted(entries, key=lambda e: e.stat().st_mtime)[: MOST_FILES // 2]:
                os.remove(entry.path)
