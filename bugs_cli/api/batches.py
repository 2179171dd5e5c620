"""Chains advanced together in short batches, between which Python can report and be interrupted."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable
from time import perf_counter
from typing import Any

from bugs_cli.machine import cores, occupying

BATCH_SECONDS = 0.05
GROWTH = 10  # an iteration's cost can change, so a short timing is not trusted far
THREAD_SECONDS = 5e-4  # a shorter batch is not worth the cost of waking threads


class Pacer:
    """Sizes each batch from the time that the last one took, and spreads it over threads.

    Every chain finishes a batch before any starts the next, so an interrupt finds them at
    the same iteration.
    """

    def __init__(self, chains: int) -> None:
        self.size = 1
        self._chains = chains
        self._sweep_seconds = 0.0
        self._pool = None
        if chains > 1 and cores() > 1:
            from concurrent.futures import ThreadPoolExecutor

            # Spare threads let three chains share two cores evenly.
            self._pool = ThreadPoolExecutor(min(chains, 4 * cores()), "chain")

    def run(self, advance: Callable[[int], None], count: int) -> None:
        """Call `advance` with each chain's number, for a batch of `count` sweeps."""
        began = perf_counter()
        if self._pool and count * self._sweep_seconds > THREAD_SECONDS:
            with occupying(self._chains):
                futures = [self._pool.submit(advance, number) for number in range(self._chains)]
                # All are waited for, so that no chain is still moving when a failure is reported.
                failures = [future.exception() for future in futures]
            for failure in failures:
                if failure:
                    raise failure
        else:
            for number in range(self._chains):
                advance(number)
        self._sweep_seconds = max(perf_counter() - began, 1e-7) / count
        fitting = int(BATCH_SECONDS / self._sweep_seconds)
        self.size = max(1, min(fitting, max(self.size, GROWTH * count)))


class HeldInterrupt:
    """Holds Ctrl-C back until the block ends, so that it never lands in half-done bookkeeping."""

    def __init__(self) -> None:
        self.pending = False
        self._handler: Any = None

    def __enter__(self) -> HeldInterrupt:
        on_main = threading.current_thread() is threading.main_thread()
        if on_main and callable(signal.getsignal(signal.SIGINT)):
            self._handler = signal.signal(signal.SIGINT, self._hold)
        return self

    def __exit__(self, *_: object) -> None:
        if self._handler:
            signal.signal(signal.SIGINT, self._handler)
            if self.pending:
                self._handler(signal.SIGINT, None)

    def _hold(self, *_: object) -> None:
        self.pending = True
