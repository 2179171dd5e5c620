"""Walks of directed graphs, routines, their order and the code cache."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import coo_array, csgraph

import bugs_cli
from bugs_cli.jit.codegen import cache, native
from bugs_cli.jit.codegen.native import call_routine
from bugs_cli.jit.digraph import Digraph
from bugs_cli.jit.interpreter import interpret
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.definitions import Definitions
from bugs_cli.jit.routines import Floats, axpy, cos, dot, routine, sin
from bugs_cli.jit.traced import read
from bugs_cli.library.arrays import cumulative


@pytest.mark.parametrize("size", [40, 5000])  # walked in Python, and natively
def test_walks_agree_with_scipy(size):
    tails, heads = np.random.default_rng(size).integers(size, size=(2, size * 3 // 2))
    graph = Digraph(size, tails, heads)
    matrix = coo_array((np.ones(len(tails)), (tails, heads)), (size, size)).tocsr()
    count, labels = csgraph.connected_components(matrix, connection="strong")
    component, _ = graph.components()
    assert len(set(component)) == len(set(zip(component, labels, strict=True))) == count < size
    assert (component[heads] <= component[tails]).all()
    reached = csgraph.breadth_first_order(matrix, tails[0], return_predecessors=False)
    assert np.flatnonzero(graph.reach(tails[:1])).tolist() == sorted(reached)


@pytest.mark.parametrize("size", [0, 1, 7, 8, 9, 30])
def test_routines_compute_natively_as_they_do_in_python(size):
    a, b = np.random.default_rng(size).normal(size=(2, 40))
    assert call_routine(dot, a, b, size) == pytest.approx(a[:size] @ b[:size]) == dot(a, b, size)
    expected = a + 3 * b * (np.arange(40) < size)
    call_routine(axpy, a, 3.0, b, size)
    assert a == pytest.approx(expected)


@dataclass
class Line:
    coefficients: Floats
    size: int
    intercept: float


@routine
def _predict(line: Line, x: Floats) -> float:
    return line.intercept + dot(line.coefficients, x, line.size)


@routine
def _difference(first: Line, x: Floats, second: Line) -> float:
    return _predict(first, x) - _predict(second, x[1:])


def test_a_record_is_passed_field_by_field():
    first, second = Line(np.array([1.0, 2.0]), 2, 0.5), Line(np.array([3.0]), 1, 4.0)
    x = np.array([10.0, 100.0])
    natively = call_routine(_difference, *vars(first).values(), x, *vars(second).values())
    assert natively == _difference(first, x, second) == 210.5 - 304
    assert natively == _difference.interpreted(*vars(first).values(), x, *vars(second).values())


def test_damaged_or_misnamed_code_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "folder", lambda: tmp_path)
    cache.keep("key", b"code")
    assert cache.fetch("key") == b"code"
    stored = (tmp_path / "key").read_bytes()
    (tmp_path / "other").write_bytes(stored)
    (tmp_path / "key").write_bytes(stored[:-1])
    assert cache.fetch("key") is cache.fetch("other") is cache.fetch("absent") is None


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have folders of their own")
def test_the_cache_is_in_its_documented_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert cache.folder() == tmp_path / "pybugs"
    monkeypatch.delenv("XDG_CACHE_HOME")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert cache.folder() == tmp_path / ".cache" / "pybugs"


def test_a_user_without_a_home_does_without_the_cache(tmp_path, monkeypatch):
    pwd = pytest.importorskip("pwd")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("XDG_CACHE_HOME")
    monkeypatch.delenv("HOME", raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    cache.keep("key", b"code")
    assert cache.fetch("key") is None
    assert not list(tmp_path.iterdir())


def test_a_failed_write_leaves_nothing_in_the_cache(tmp_path, monkeypatch):
    resource = pytest.importorskip("resource")
    monkeypatch.setattr(cache, "folder", lambda: tmp_path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        cache.keep("key", bytes(1000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("place", range(3))
def test_a_call_is_needed_for_any_one_of_its_results(place):
    arena = Arena()
    cells = arena.allocate(3)
    arena.values[cells] = 1
    result = cumulative(read(arena, cells)).node.array[place]
    interpret(
        Definitions.sorted(arena.definitions).upstream(arena.mask(result)).program(), arena.values
    )
    assert arena.values[result] == place + 1


def test_an_edit_in_any_folder_of_the_package_changes_the_stamp(tmp_path):
    callee = tmp_path / "sampling" / "nested" / "callee.py"
    callee.parent.mkdir(parents=True)
    callee.write_text("STEP = 1")
    before = native.source_stamp.__wrapped__(tmp_path)
    assert native.source_stamp.__wrapped__(tmp_path) == before
    callee.write_text("STEP = 20")
    assert native.source_stamp.__wrapped__(tmp_path) != before
    assert native.source_stamp() == native.source_stamp(Path(bugs_cli.__file__).parent)


@routine
def _on_a_circle(angle: float) -> float:
    return 2 * cos(angle) + sin(angle)


def test_a_routine_can_turn_through_an_angle():
    assert call_routine(_on_a_circle, 0.7) == pytest.approx(2 * np.cos(0.7) + np.sin(0.7))
