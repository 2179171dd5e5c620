"""The check of a command's outputs, once its inputs are read and before it samples."""

import os
from collections.abc import Sequence
from pathlib import Path

import click

from bugs_cli.errors import BugsError
from bugs_cli.files.overwriting import check_output


def check_outputs(chains: int = 1, **options: str | Sequence[str] | None) -> None:
    """Each keyword is an option that writes, with its files or, for `coda`, its stems."""
    writers: dict[str, str] = {}
    for option, given in options.items():
        for name in [given] if isinstance(given, str) else given or ():
            for path in _checked(option, name, chains):
                if os.path.exists(path) and not os.path.isfile(path):
                    continue  # a pipe or a device is written to, never replaced
                if (other := writers.setdefault(os.path.realpath(path), option)) != option:
                    raise click.UsageError(f"--{other} and --{option} name the same file, {path}")


def _checked(option: str, name: str, chains: int) -> Sequence[str | Path]:
    folder = os.path.dirname(name) or "."
    if not os.path.isdir(folder):
        raise BugsError(f"cannot write {name} for --{option}: there is no such folder as {folder}")
    if not os.access(folder, os.W_OK) and (os.path.isfile(name) or not os.path.exists(name)):
        raise BugsError(f"cannot write {name} for --{option}: permission denied in {folder}")
    if option == "coda":
        from bugs_cli.files.draws.coda import check_coda

        return check_coda(name, "jags", chains)
    check_output(name, "saved run" if option == "save" else "result")
    return [name]
