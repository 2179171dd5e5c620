"""The engine is known by the content of its source, and the release by one number."""

from bugs_cli.commands.main import exit_status
from bugs_cli.identity import VERSION, source_digest

MODULES = {"top.py": b"a = 1\nb = 2\n", "inner/deep/law.py": b"c = 3\n"}


def digest_of(folder, modules):
    for name, source in modules.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(source)
    return source_digest(folder)


def test_the_digest_ignores_place_line_ends_and_stray_files(tmp_path):
    windows = {name: source.replace(b"\n", b"\r\n") for name, source in MODULES.items()}
    strays = {"__pycache__/top.pyc": b"x", "._top.py": b"x", "top copy.py": b"x"}
    assert digest_of(tmp_path / "a", MODULES) == digest_of(tmp_path / "b", windows | strays)


def test_the_digest_changes_with_any_module(tmp_path):
    changes = [
        {},
        {"inner/deep/law.py": b"c = 4\n"},
        {"inner/new.py": b""},
        {"inner/deep/law.py": b"c = 3\na = 1\n", "top.py": b"b = 2\n"},
    ]
    digests = {digest_of(tmp_path / str(n), MODULES | change) for n, change in enumerate(changes)}
    assert len(digests) == len(changes)


def test_the_command_states_the_release(capsys):
    assert exit_status(["--version"]) == 0
    assert capsys.readouterr().out == f"pybugs {VERSION}\n"
