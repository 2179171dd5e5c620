"""A worker that dies costs a sweep no cell but the one that kills it."""

import itertools
import multiprocessing
import os
import pickle
import signal
from concurrent.futures import Future
from contextlib import closing
from functools import partial

import pytest
from shell import PATIENCE, enter_small_model

from bugs_cli.api.jobs import Job
from bugs_cli.api.sweep import dispatch, workers
from bugs_cli.api.sweep.grids import grid_points
from bugs_cli.api.sweep.processes import ProcessPool, WorkerDied
from bugs_cli.errors import BugsError


def test_a_pool_outlives_its_workers():
    with closing(ProcessPool(1)) as pool:
        tasks = [partial(signal.raise_signal, signal.SIGKILL), partial(int, "x"), os.getpid]
        fatal, faulty, sound = map(pool.submit, tasks)
        assert isinstance(fatal.exception(PATIENCE), WorkerDied)
        assert isinstance(faulty.exception(PATIENCE), ValueError)
        (idle,) = (p for p in multiprocessing.active_children() if p.pid == sound.result(PATIENCE))
        idle.kill()
        idle.join()
        assert pool.submit(partial(abs, -2)).result(PATIENCE) == 2


class FatalToSend:
    def __reduce__(self):
        signal.raise_signal(signal.SIGKILL)


def test_a_worker_that_is_killed_as_it_sends_its_result_costs_no_other_task():
    with closing(ProcessPool(2)) as pool:
        fatal, *others = map(pool.submit, [FatalToSend, *(partial(abs, -n) for n in range(4))])
        assert isinstance(fatal.exception(PATIENCE), WorkerDied)
        assert [future.result(PATIENCE) for future in others] == [0, 1, 2, 3]


class KilledWorker(Exception):
    """As Dask names it."""


@pytest.mark.parametrize("death", [WorkerDied, KilledWorker])
def test_only_a_cell_that_kills_its_worker_alone_is_blamed(death, tmp_path, monkeypatch):
    enter_small_model(tmp_path, monkeypatch)
    job = Job("small.bug", ("small.dat",), (), {}, "auto", None, None, None)
    cells, tried = grid_points(job, {"centre": ["1", "2", "3"]}), []

    def submit(task):
        """The second cell is too large, and takes the first with it."""
        future, centre = Future(), task.args[0].overrides["centre"]
        if centre == "2" or (centre == "1" and centre not in tried):
            future.set_exception(death())
        else:
            future.set_result(task())
        tried.append(centre)
        return future

    outcomes = dict(dispatch.run_points(cells, workers.Workers(submit, lambda: 1, remote=False)))
    assert [outcomes[n].result is None for n in range(3)] == [False, True, False]
    assert "died" in outcomes[1].notices[-1].message
    assert tried == ["1", "2", "3", "1", "2"]


def test_no_cell_waits_behind_another_on_a_cluster_or_kills_more_workers_than_it_must(
    tmp_path, monkeypatch
):
    enter_small_model(tmp_path, monkeypatch)
    monkeypatch.setattr(dispatch, "SECONDS_BETWEEN_COUNTS", 0)
    job = Job("small.bug", ("small.dat",), (), {}, "auto", None, None, None)
    cells, futures, counts = grid_points(job, {"centre": ["1", "2"]}), [], itertools.count()

    def submit(task):
        future = Future()
        if futures:
            assert futures[0].done()
            future.set_result(task())
        futures.append(future)
        return future

    def size():
        """The first cell kills the only worker, after a while."""
        if next(counts) == 5:
            futures[0].set_exception(KilledWorker())
        return 1

    outcomes = dict(dispatch.run_points(cells, workers.Workers(submit, size, remote=True)))
    assert "died" in outcomes[0].notices[-1].message and outcomes[1].result
    assert len(futures) == 2


def test_a_worker_with_another_engine_of_the_same_release_refuses(monkeypatch):
    engine, task = workers._engine(), pickle.dumps(partial(abs, -2))
    assert workers._on_worker(engine, task) == 2
    monkeypatch.setattr(workers, "engine_digest", lambda: "another")
    with pytest.raises(BugsError, match="engine another"):
        workers._on_worker(engine, task)
