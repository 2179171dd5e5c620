"""Worker processes that share nothing, so that the death of one costs only the task that it had.

The standard library's pool breaks at any death. In pebble's, a worker holds a lock of the whole
pool while it pickles a result, when its memory is at a peak, and a kill then costs every task.
A new process for each task would pay again for all that the compiler keeps in memory.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

from bugs_cli.machine import share_cores

Task = Callable[[], Any]


class WorkerDied(Exception):
    """The process ended while it had this task."""


class ProcessPool:
    """Make it before the program has threads, since the first workers may be forked."""

    def __init__(self, size: int) -> None:
        self._workers = [_Worker(size) for _ in range(size)]
        self._idle: SimpleQueue[_Worker] = SimpleQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(size)

    def submit(self, task: Task) -> Future:
        return self._threads.submit(self._run, task)

    def close(self) -> None:
        """Unfinished tasks are abandoned."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.stop()
        self._threads.shutdown()

    def _run(self, task: Task) -> Any:
        worker = self._idle.get()
        try:
            return worker.run(task)
        finally:
            self._idle.put(worker)


class _Worker:
    """A process with a pipe of its own, which is started again if it has died."""

    def __init__(self, pool_size: int) -> None:
        self._lock, self._stopped, self._pool_size = threading.Lock(), False, pool_size
        self._start(None)

    def run(self, task: Task) -> Any:
        with self._lock:
            if not self._stopped and not self._process.is_alive():
                self._start("spawn")  # by now there are threads, whose locks a fork would copy
        try:
            self._pipe.send(task)
            error, result = self._pipe.recv()
        except (EOFError, OSError):
            with self._lock:
                self._end()
            raise WorkerDied from None
        if error is not None:
            raise error
        return result

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            self._end()

    def _start(self, method: str | None) -> None:
        context: Any = multiprocessing.get_context(method)
        self._pipe, far_end = context.Pipe()
        with far_end:
            self._process = context.Process(
                target=_serve, args=(far_end, self._pool_size), daemon=True
            )
            self._process.start()

    def _end(self) -> None:
        self._process.kill()
        self._process.join()


def _serve(pipe: Connection, pool_size: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    share_cores(pool_size)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()
    try:
        while True:
            try:
                pipe.send((None, pipe.recv()()))
            except Exception as error:
                pipe.send((error, None))
    except OSError:  # the parent has gone
        return
