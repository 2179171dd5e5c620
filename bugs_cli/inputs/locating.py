"""Where a model, and the files that it names, are looked for."""

import os
from pathlib import Path, PureWindowsPath

from bugs_cli.errors import BugsError
from bugs_cli.files.text import similar_file
from bugs_cli.language.syntax import FileSource


def find_model(path: str | Path) -> Path:
    """As typed, or else in ./models/."""
    places = [Path(path), Path("models", path)]
    return _first(places) or _missing(f"the model {path} does not exist", places)


def find_named(file: FileSource, model: str) -> Path:
    """Beside the model, or else in a data/ folder beside the model's folder."""
    folder = Path(model).parent
    above = folder.parent if folder.name not in ("", "..") else folder / ".."
    name = PureWindowsPath(file.path).as_posix()
    places = [folder / name, above / "data" / name]
    return _first(places) or _missing(
        f"the {file.kind} file {file.path} does not exist", places, file
    )


def _first(places: list[Path]) -> Path | None:
    return next((place for place in places if os.path.exists(place)), None)


def _missing(message: str, places: list[Path], file: FileSource | None = None) -> Path:
    guess = next(filter(None, map(similar_file, places)), None)
    hint = (
        f"did you mean {guess}?"
        if guess
        else f"name another file with --{file.kind}"
        if file
        else ""
    )
    notes = [f"looked for {' and '.join(dict.fromkeys(map(str, places)))}"]
    raise BugsError(message, file.span if file else None, notes=notes, hint=hint)
