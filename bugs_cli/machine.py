"""The cores and the memory that this machine offers."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

_processes = 1  # that share the cores, as the workers of a sweep do
_further_threads: list[int] = []  # at work beside the main one


def cores() -> int:
    """Those that this process may run on, which on a cluster can be fewer than the machine has."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def share_cores(processes: int) -> None:
    """Say that this is one of several processes that work side by side."""
    global _processes
    _processes = processes
    _further_threads.clear()  # a fork copies no threads


def own_cores() -> int:
    return max(1, cores() // _processes)


@contextmanager
def occupying(threads: int) -> Iterator[None]:
    """Count this thread as several, while it has handed its work to them."""
    _further_threads.append(threads - 1)
    try:
        yield
    finally:
        _further_threads.remove(threads - 1)


def spare_cores() -> int:
    """Those that chains, their hot copies and the other processes of a sweep leave idle."""
    return max(0, own_cores() - 1 - sum(_further_threads))


def memory_bytes() -> int:
    import psutil  # slow to import, and small runs never ask

    return int(psutil.virtual_memory().total)
