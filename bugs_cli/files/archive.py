"""A zip file of one JSON document and some arrays, read without trusting any of it."""

from __future__ import annotations

import hashlib
import io
import json
import math
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

DOCUMENT = "run.json"
_TYPES = ("<f8", "<i8", "<u8", "|b1")
_LONGEST_HEADER = 4096
_LARGEST = 2**64


class Damaged(Exception):
    """The file is not what `write_archive` wrote."""


def write_archive(
    file: IO[bytes], document: Any, members: Mapping[str, np.ndarray | bytes]
) -> None:
    """Members are undated and uncompressed; numpy.load opens the result."""
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(DOCUMENT), json.dumps(document, allow_nan=False))
        for name, content in members.items():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                if isinstance(content, bytes):
                    member.write(content)
                else:
                    array = np.asarray(content, order="C")
                    npy.write_array(member, array, (1, 0), allow_pickle=False)


def is_archive(path: str | Path) -> bool:
    """Judges by the first bytes, so that an archive which was cut short is still recognised."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        start = file.read(30 + len(DOCUMENT))
    return start.startswith(b"PK\x03\x04") and start.endswith(DOCUMENT.encode())


def read_document(path: str | Path) -> Any:
    (text,) = _members(path, only=DOCUMENT).values()
    try:
        return json.loads(text, parse_float=_finite, parse_constant=_finite)
    except (ValueError, RecursionError):
        raise Damaged(f"its {DOCUMENT} is not JSON") from None


def document_digest(path: str | Path) -> str | None:
    """The SHA-256 digest of the document, or None if it cannot be read."""
    try:
        return hashlib.sha256(_members(path, only=DOCUMENT)[DOCUMENT]).hexdigest()
    except (Damaged, OSError):
        return None


def read_members(path: str | Path) -> dict[str, bytes]:
    """The contents of every member except the document."""
    return {name: content for name, content in _members(path).items() if name != DOCUMENT}


def field(record: Any, key: str, kind: type, items: type | None = None) -> Any:
    """`record[key]`, checked to be of this kind. Numbers must not be negative."""

    def fits(value: Any, wanted: type) -> bool:
        found = type(value)
        return found is wanted and (wanted not in (int, float) or 0 <= value < _LARGEST)

    value: Any = record.get(key) if isinstance(record, dict) else None
    if not fits(value, kind) or (items and not all(fits(item, items) for item in value)):
        raise Damaged(f"its '{key}' is missing or wrong")
    return value


def _finite(text: str) -> float:
    """Refuses infinities and NaN, which could not be written back as JSON."""
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def _members(path: str | Path, only: str | None = None) -> dict[str, bytes]:
    """Reading a member checks its CRC. Together they take no more memory than the file's size."""
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                entries = [archive.getinfo(only)] if only else archive.infolist()
                if any(entry.compress_type != zipfile.ZIP_STORED for entry in entries):
                    raise Damaged("it has compressed members")
                claimed = sum(max(entry.file_size, entry.compress_size) for entry in entries)
                if claimed > os.fstat(file.fileno()).st_size:
                    raise Damaged("it is shorter than its contents")
                return {entry.filename: archive.read(entry) for entry in entries}
        except (Damaged, MemoryError):
            raise
        except Exception:  # zipfile raises a dozen kinds on damaged headers
            raise Damaged("it is cut short, or fails its checksums") from None


def as_array(name: str, content: bytes) -> np.ndarray:
    """A read-only view of a member."""
    header = io.BytesIO(content[:_LONGEST_HEADER])
    try:
        npy.read_magic(header)
        shape, by_column, dtype = npy.read_array_header_1_0(header)
        size = math.prod(shape) * dtype.itemsize
        if dtype.str in _TYPES and not by_column and header.tell() + size == len(content):
            return np.frombuffer(content, dtype, offset=header.tell()).reshape(shape)
    except Exception:  # numpy too raises many kinds on a damaged header
        pass
    raise Damaged(f"{name} is not an array of numbers")
