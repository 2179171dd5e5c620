"""A zip file of one JSON document and some arrays, read without trusting any of it."""

from __future__ import annotations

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


class Damaged(Exception):
    """The file is not what `write_archive` wrote."""


def write_archive(file: IO[bytes], document: Any, arrays: Mapping[str, np.ndarray]) -> None:
    """Members are undated and uncompressed; numpy.load opens the result."""
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(DOCUMENT), json.dumps(document, allow_nan=False))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                npy.write_array(member, np.asarray(array, order="C"), (1, 0), allow_pickle=False)


def is_archive(path: str | Path) -> bool:
    """By its first bytes, so that one which was cut short is still recognised."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        start = file.read(30 + len(DOCUMENT))
    return start.startswith(b"PK\x03\x04") and start.endswith(DOCUMENT.encode())


def read_document(path: str | Path) -> Any:
    (text,) = _members(path, only=DOCUMENT).values()
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise Damaged(f"its {DOCUMENT} is not JSON") from None


def read_arrays(path: str | Path) -> dict[str, np.ndarray]:
    """Read-only arrays, by name."""
    members = _members(path)
    return {name[:-4]: _array(name, members[name]) for name in members if name.endswith(".npy")}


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


def _array(name: str, content: bytes) -> np.ndarray:
    header = io.BytesIO(content[:_LONGEST_HEADER])
    try:
        npy.read_magic(header)
        shape, by_column, dtype = npy.read_array_header_1_0(header)
        size = math.prod(shape) * dtype.itemsize
        if dtype.str in _TYPES and not by_column and header.tell() + size == len(content):
            return np.frombuffer(content, dtype, offset=header.tell()).reshape(shape)
    except Exception:  # so does numpy
        pass
    raise Damaged(f"{name} is not an array of numbers")
