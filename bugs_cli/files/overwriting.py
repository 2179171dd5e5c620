"""The one check before every write: no output replaces an input, a model or a saved run.

`atomic_write` calls `check_output`. Whatever samples before it writes calls `check_output`
beforehand too, so that a refusal costs no work.
"""

import os
from pathlib import Path
from typing import Literal

from bugs_cli.errors import BugsError
from bugs_cli.files.guard import INITS, active_guard

Output = Literal["result", "saved run", "state"]  # a state is a chain's values, to serve as inits


def check_output(path: str | Path, output: Output = "result") -> None:
    """Refuse to put an output of this kind in the place of a file that must stay."""
    if os.path.isfile(path) and (what := _why_kept(path, output)):
        raise BugsError(f"{path} is {what}, so it is not replaced", hint="write under another name")


def _why_kept(path: str | Path, output: Output) -> str | None:
    """What the existing file is, if the output may not replace it."""
    # These load numpy, which `pybugs --help` does without.
    from bugs_cli.files.archive import is_archive
    from bugs_cli.files.recognising import is_model, is_own_state

    guard = active_guard()
    kind = guard.kind_of_input(path)
    # A script may start from the state that it left the last time, and then leave the next.
    if kind and not (output == "state" and kind == INITS and is_own_state(path)):
        return f"one of the inputs (the {kind})"
    if is_archive(path):
        return None if output == "saved run" else "a saved run"
    if output == "saved run":
        return "not a saved run" if os.path.getsize(path) else None
    if is_model(path):
        return "a model"
    runs = () if kind else (run for run, recognise in guard.runs.items() if recognise(path))
    return next((f"one of the inputs of {run}" for run in runs), None)
