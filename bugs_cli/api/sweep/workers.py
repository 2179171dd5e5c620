"""Where the points of a sweep run: in processes of this machine, or on a Dask cluster."""

import logging
import pickle
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, InvalidStateError
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple
from weakref import WeakSet

from bugs_cli.api.notices import Relay, Tell
from bugs_cli.api.sweep.processes import ProcessPool, Task, WorkerDied
from bugs_cli.errors import BugsError, Notice
from bugs_cli.identity import VERSION, engine_digest
from bugs_cli.machine import cores

CONNECT_SECONDS = 10
_ONE_AT_A_TIME = threading.Lock()


class Workers(NamedTuple):
    submit: Callable[[Task], Future]
    size: Callable[[], int]
    remote: bool


@contextmanager
def local_workers(points: int) -> Iterator[Workers]:
    """Processes, because building and compiling a model hold the interpreter's lock."""
    count = min(points, cores())
    with closing(ProcessPool(count)) as pool:
        yield Workers(pool.submit, lambda: count, remote=False)


@contextmanager
def cluster_workers(address: str, tell: Tell) -> Iterator[Workers]:
    """The scheduler gives a lost worker's point to another."""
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
        once, futures = Relay(tell), WeakSet[Future]()

        def submit(task: Task) -> Future:
            futures.add(future := executor.submit(_on_worker, _engine(), pickle.dumps(task)))
            return future

        def count() -> int:
            # A client that gives up on its scheduler may close before it has ended every future.
            for future in list(futures) if client.status == "closed" else ():
                with suppress(InvalidStateError):
                    future.set_exception(CancelledError())
            known: dict = (client.scheduler_info() if client.status == "running" else None) or {}
            number = known.get("n_workers", len(known.get("workers", ())))
            if known and not number:
                once(Notice(f"waiting for a worker to join {address}", severity="note"))
            return number

        yield Workers(submit, count, remote=True)


def lost_its_worker(error: BaseException | None) -> bool:
    return isinstance(error, WorkerDied) or type(error).__name__ == "KilledWorker"


def mishap(error: BaseException) -> Notice:
    """Describe the failure of a point that its worker did not finish."""
    kind, message = type(error).__name__, repr(error)
    if isinstance(error, BugsError):
        return error.notice
    if lost_its_worker(error):
        message = "each worker that took this cell died, perhaps for lack of memory"
    elif isinstance(error, CancelledError) or kind in ("ClosedClientError", "CommClosedError"):
        message = "the connection to the scheduler was lost"
    elif isinstance(error, ImportError) or "deserializ" in message:
        message = "the cluster cannot load the cell: install pybugs for the scheduler and workers"
    return Notice(message, severity="error")


def _engine() -> str:
    return f"{VERSION} (engine {engine_digest()})"


def _on_worker(engine: str, task: bytes) -> Any:
    """The task is opened only after the check, since another engine may not know its classes."""
    if _engine() != engine:
        raise BugsError(
            f"a worker has pybugs {_engine()}, and this machine has {engine}",
            hint="install the same pybugs on every machine, and start the workers again",
        )
    with _ONE_AT_A_TIME:  # a worker may have several threads, and the compiler is for one
        return pickle.loads(task)()
