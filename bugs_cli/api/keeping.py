"""A saved run kept current while its chains go on."""

from __future__ import annotations

import os
from collections.abc import Callable
from time import perf_counter
from typing import TYPE_CHECKING

from bugs_cli.api.batches import HeldInterrupt
from bugs_cli.api.saved import contents
from bugs_cli.errors import BugsError, Notice
from bugs_cli.files.archive import is_archive
from bugs_cli.files.runfile import save_run_file

if TYPE_CHECKING:
    from bugs_cli.api.run import Run
    from bugs_cli.api.schedule import Schedule

SECONDS_BETWEEN = 5.0
SAMPLING_TO_SAVING = 20  # as the file grows it is written less often
UNFINISHED = ".unfinished"


class Keeper:
    """`spare` says that a file at `path` is another run, which only a finished one may replace."""

    def __init__(self, path: str, tell: Callable[[Notice], None], spare: bool = False) -> None:
        self.path = self.working_path = path
        self.due = 0.0  # by perf_counter
        self._tell = tell
        self._warned = False
        self._written = False
        if spare and os.path.exists(path) and (os.path.getsize(path) or not os.path.isfile(path)):
            if not is_archive(path):
                raise BugsError(
                    f"{path} exists and is not a saved run, so it is not replaced",
                    hint="save under another name",
                )
            self.working_path = path + UNFINISHED

    def keep(self, run: Run, schedule: Schedule) -> None:
        """A failure does not stop the chains: the disk may have room again when they end."""
        began = perf_counter()
        try:
            self.save(run, schedule, finished=False)
        except OSError as error:
            if not self._warned:
                message = f"cannot keep {self.working_path} current: {error.strerror or error}"
                self._tell(Notice(message, hint="the run goes on, and will try again"))
            self._warned = True
        now = perf_counter()
        self.due = now + max(SECONDS_BETWEEN, SAMPLING_TO_SAVING * (now - began))

    def save(self, run: Run, schedule: Schedule, finished: bool) -> None:
        path = self.path if finished else self.working_path
        with HeldInterrupt():
            try:
                save_run_file(path, contents(run, schedule))
            except OSError as error:
                raise OSError(error.errno, error.strerror, path) from None
            if path != self.working_path and self._written:
                os.remove(self.working_path)
            self._written = True
