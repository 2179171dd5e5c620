"""The models that come with the program."""

import re
from pathlib import Path
from typing import NamedTuple

from bugs_cli.errors import BugsError
from bugs_cli.files.atomic import atomic_write
from bugs_cli.files.text import read_source

_PACKAGE = Path(__file__).resolve().parent.parent


class Example(NamedTuple):
    description: str  # the model's first line, a comment
    files: list[Path]  # the model, and then the files that it names


def bundled_examples() -> dict[str, Example]:
    # A wheel carries models/ and data/ inside the package; a checkout has them beside it.
    root = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
    examples = {}
    for model in sorted((root / "models").glob("*.bug")):
        text = read_source(model).text
        named = [root / "data" / name for name in re.findall(r'\bin\s+"([^"]+)"', text)]
        examples[model.stem] = Example(text.partition("\n")[0].lstrip("# "), [model, *named])
    return examples


def copy_example(example: Example, folder: Path) -> list[Path]:
    """Copy all of its files or none: a file that the user has changed is never replaced."""
    copies = {folder / source.name: source.read_bytes() for source in example.files}
    for path, content in copies.items():
        if path.exists() and path.read_bytes() != content:
            raise BugsError(
                f"{path} exists and differs from the example's, so nothing was copied",
                hint="move it away, or name another folder after the example's name",
            )
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in copies.items():
        if not path.exists():
            with atomic_write(path, "wb") as file:
                file.write(content)
    return list(copies)
