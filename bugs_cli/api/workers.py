"""Where the cells of a sweep run: in processes of this machine, or on a Dask cluster."""

from __future__ import annotations

import logging
import multiprocessing
import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, ProcessPoolExecutor
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any, NamedTuple

from bugs_cli.api import limits
from bugs_cli.errors import BugsError, Notice

CONNECT_SECONDS = 10
_ONE_AT_A_TIME = threading.Lock()


class Workers(NamedTuple):
    submit: Callable[[Callable[[], Any]], Any]  # returns a concurrent.futures.Future
    size: Callable[[], int]
    remote: bool


@contextmanager
def local_workers(cells: int) -> Iterator[Workers]:
    """Processes, because building and compiling a model hold the interpreter's lock."""
    others, count = set(multiprocessing.active_children()), min(cells, limits.cores())
    with ProcessPoolExecutor(count, initializer=_serve_parent) as executor:
        try:
            executor.submit(int)  # forks them now, before the caller has threads
            yield Workers(executor.submit, lambda: count, remote=False)
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            raise


@contextmanager
def cluster_workers(address: str, tell: Callable[[Notice], None]) -> Iterator[Workers]:
    """The scheduler gives a lost worker's cell to another."""
    from distributed import Client

    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # failures reach us as exceptions
    warnings.filterwarnings("ignore", "Sending large graph")
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise BugsError(
            f"cannot reach a Dask scheduler at {address}",
            notes=[str(error)],
            hint="give the address that 'dask scheduler' prints, such as tcp://HOST:8786",
        ) from None
    with client:
        executor: Executor = client.get_executor(pure=False)
        release = version("pybugs")

        def count() -> int:
            known = client.scheduler_info() if client.status == "running" else {}
            return known.get("n_workers", len(known.get("workers", ())))

        if not count():
            tell(Notice(f"waiting for a worker to join {address}", severity="note"))
        yield Workers(lambda task: executor.submit(_on_worker, release, task), count, remote=True)


def mishap(error: BaseException) -> Notice:
    """What to say of a cell that its worker did not see through."""
    kind, message = type(error).__name__, repr(error)
    if isinstance(error, BugsError):
        return error.notice
    if isinstance(error, BrokenExecutor):
        message = "a worker process died, perhaps for lack of memory"
    elif kind == "KilledWorker":
        message = "each worker that took this cell died, perhaps for lack of memory"
    elif isinstance(error, CancelledError) or kind in ("ClosedClientError", "CommClosedError"):
        message = "the connection to the scheduler was lost"
    elif isinstance(error, ImportError) or "deserializ" in message:
        message = "the cluster cannot load the cell: install pybugs for the scheduler and workers"
    return Notice(message, severity="error")


def _on_worker(release: str, task: Callable[[], Any]) -> Any:
    if (own := version("pybugs")) != release:
        raise BugsError(f"a worker has pybugs {own}, and this machine has {release}")
    with _ONE_AT_A_TIME:  # a worker may have several threads, and the compiler is for one
        return task()


def _serve_parent() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()
