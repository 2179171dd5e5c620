"""The cores and the memory that this machine offers."""

import os


def cores() -> int:
    """Those that this process may run on, which on a cluster can be fewer than the machine has."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def memory_bytes() -> int:
    import psutil  # slow to import, and small runs never ask

    return int(psutil.virtual_memory().total)
