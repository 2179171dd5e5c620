import pytest

from bugs_cli.files.atomic import atomic_write


def test_file_changes_only_at_the_end(tmp_path):
    path = tmp_path / "out"
    path.write_text("old")
    path.chmod(0o640)
    with atomic_write(path, "wb") as file:
        file.write(b"new")
        assert path.read_text() == "old"
        assert not any(each.stat().st_mode & 0o007 for each in tmp_path.iterdir())
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o640)


def test_interruption_leaves_nothing_behind(tmp_path):
    with pytest.raises(KeyboardInterrupt), atomic_write(tmp_path / "out") as file:
        file.write("half")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_link_is_kept(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    with atomic_write(tmp_path / "link") as file:
        file.write("text")
    assert (tmp_path / "real").read_text() == "text"


def test_error_names_the_file_asked_for(tmp_path):
    path = tmp_path / "absent" / "out"
    with pytest.raises(FileNotFoundError) as caught, atomic_write(path):
        pass
    assert caught.value.filename == str(path)
