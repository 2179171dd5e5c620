"""The layout of a saved run, which docs/saved-runs.md describes."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from bugs_cli.errors import BugsError, Source
from bugs_cli.files.archive import Damaged, is_archive, read_arrays, read_document, write_archive
from bugs_cli.files.atomic import atomic_write
from bugs_cli.files.text import missing
from bugs_cli.files.traces import Nodes, Trace

FORMAT = "pybugs run"
VERSION = 1
_LARGEST = 2**64

Arrays = dict[str, np.ndarray]


class DamagedRun(BugsError):
    """A saved run of which nothing can be used."""


class RunFile(NamedTuple):
    model: Source
    dialect: str
    sampler: str
    data: Arrays  # with the constants, and as overridden
    schedule: dict[str, Any]
    chains: int
    iteration: int
    divergences: int
    seconds: dict[str, float]
    monitors: list[tuple[str, Trace]]  # each with its purpose
    values: Arrays  # of the unknowns; the first axis is the chain
    fingerprint: str  # of the engine that can go on from `state`
    state: Arrays  # the first axis is the chain
    cell: dict[str, Any] | None = None  # what a sweep knows it by
    warnings: list[dict[str, Any]] | None = None  # that no later draws can take back
    findings: dict[str, Any] | None = None  # about the draws so far, which need the model
    overridden: list[str] | None = None  # the data that --set gave


def save_run_file(path: str | Path, run: RunFile | bytes) -> None:
    """The earlier file stays in place until this one is whole and on the disk."""
    with atomic_write(path, "wb", "saved run") as file:
        if isinstance(run, bytes):
            file.write(run)
        else:
            write_run_file(file, run)
        file.flush()
        if os.path.isfile(file.name):
            os.fsync(file.fileno())


def write_run_file(file: IO[bytes], run: RunFile) -> None:
    document = {"format": FORMAT, "version": VERSION, **run._asdict()}
    document["model"] = {"name": run.model.name, "text": run.model.text}
    arrays: Arrays = {}
    for part in ("data", "values", "state"):
        named = document[part]
        document[part] = list(named)
        arrays |= {f"{part}/{n}": array for n, array in enumerate(named.values())}
    document["monitors"] = []
    for n, (purpose, (nodes, draws, kept)) in enumerate(run.monitors):
        entry: dict[str, Any] = {"variable": nodes.variable, "shape": list(map(int, nodes.shape))}
        entry |= {"names": nodes.names, "first": kept.start, "thin": kept.step, "purpose": purpose}
        document["monitors"].append(entry)
        arrays[f"draws/{n}"] = draws
        arrays[f"indices/{n}"] = nodes.indices.astype(np.int64)
        arrays[f"fixed/{n}"] = nodes.fixed
    write_archive(file, document, arrays)


def read_run_file(path: str | Path) -> RunFile:
    """Every type and shape is checked here, except what only a compiled model can confirm."""
    if not os.path.exists(path):
        raise missing(path, "saved run")
    if not is_archive(path):
        raise BugsError(f"{path} is not a saved run", hint="pybugs run --save FILE writes one")
    with reporting_damage(path):
        document = read_document(path)
        if field(document, "format", str) != FORMAT:
            raise Damaged("it is of another format")
        if (version := field(document, "version", int)) > VERSION:
            raise BugsError(
                f"{path} was saved by a newer pybugs: its format is version {version}, and this "
                f"release reads up to version {VERSION}",
                hint="upgrade pybugs",
            )
        return _checked(document, read_arrays(path))


@contextmanager
def reporting_damage(path: str | Path) -> Iterator[None]:
    try:
        yield
    except Damaged as fault:
        raise DamagedRun(f"the saved run {path} is damaged: {fault}") from None


def field(record: Any, key: str, kind: type, items: type | None = None) -> Any:
    """`record[key]`, if it is of this kind. No number in the document is negative."""

    def fits(value: Any, wanted: type) -> bool:
        found = type(value)
        return found is wanted and (wanted not in (int, float) or 0 <= value < _LARGEST)

    value: Any = record.get(key) if isinstance(record, dict) else None
    if not fits(value, kind) or (items and not all(fits(item, items) for item in value)):
        raise Damaged(f"its '{key}' is missing or wrong")
    return value


def _checked(document: dict[str, Any], arrays: Arrays) -> RunFile:
    chains, model = field(document, "chains", int), field(document, "model", dict)
    iteration = field(document, "iteration", int)

    def named(part: str, kinds: str, *leading: int) -> Arrays:
        names = enumerate(field(document, part, list, str))
        return {name: _array(arrays, f"{part}/{n}", kinds, *leading) for n, name in names}

    def optional(key: str, kind: type, items: type | None = None) -> Any:
        return None if document.get(key) is None else field(document, key, kind, items)

    seconds = field(document, "seconds", dict)
    monitors = enumerate(field(document, "monitors", list, dict))
    return RunFile(
        model=Source(field(model, "name", str), field(model, "text", str)),
        dialect=field(document, "dialect", str),
        sampler=field(document, "sampler", str),
        data=named("data", "f"),
        schedule=field(document, "schedule", dict),
        chains=chains,
        iteration=iteration,
        divergences=field(document, "divergences", int),
        seconds={key: field(seconds, key, float) for key in ("compile", "sampling")},
        monitors=[
            (field(entry, "purpose", str), _trace(entry, arrays, n, chains, iteration))
            for n, entry in monitors
        ],
        values=named("values", "f", chains),
        fingerprint=field(document, "fingerprint", str),
        state=named("state", "fiub", chains),
        cell=optional("cell", dict),
        warnings=optional("warnings", list, dict),
        findings=optional("findings", dict),
        overridden=optional("overridden", list, str),
    )


def _trace(entry: dict[str, Any], arrays: Arrays, n: int, chains: int, iteration: int) -> Trace:
    shape, names = tuple(field(entry, "shape", list, int)), field(entry, "names", list, str)
    first, thin = field(entry, "first", int), field(entry, "thin", int)
    if not (names and thin and 1 <= first <= iteration + 1 < 2**62 and math.prod(shape) < 2**31):
        raise Damaged("a monitor is out of range")
    kept = range(first, iteration + 1, thin)
    draws = _array(arrays, f"draws/{n}", "f", chains, len(kept), len(names), whole=True)
    indices = _array(arrays, f"indices/{n}", "i", len(names), len(shape), whole=True)
    fixed = _array(arrays, f"fixed/{n}", "b", len(names), whole=True)
    if ((indices < 1) | (indices > shape)).any():
        raise Damaged("a monitor is out of range")
    strides = np.array([math.prod(shape[axis + 1 :]) for axis in range(len(shape))], np.int64)
    nodes = Nodes(
        field(entry, "variable", str), shape, names, indices, fixed, (indices - 1) @ strides
    )
    return Trace(nodes, draws, kept)


def _array(arrays: Arrays, name: str, kinds: str, *leading: int, whole: bool = False) -> np.ndarray:
    """`leading` is the start of its shape, or the whole of it."""
    array = arrays.get(name)
    if array is None:
        raise Damaged(f"it lacks {name}")
    if array.dtype.kind not in kinds or array.shape[: None if whole else len(leading)] != leading:
        raise Damaged(f"{name} has the wrong type or shape")
    return array
