"""A relay tells each notice once, and a model tells its own as they arise."""

import pytest

from bugs_cli import BugsError
from bugs_cli.api.jobs import Job
from bugs_cli.api.notices import Relay
from bugs_cli.errors import Notice


def test_a_notice_is_passed_on_once_unless_it_is_told_again():
    heard, first, second = [], Notice("first"), Notice("second")
    tell = Relay(lambda notice: heard.append(notice.message), prefix="in a.run, ")
    tell(first, second, first)
    tell(second)
    tell.again(first)
    assert heard == ["in a.run, first", "in a.run, second", "in a.run, first"]
    assert set(tell.told) == {first, second}


def test_a_warning_about_the_files_is_heard_before_the_error_that_it_explains(tmp_path):
    model, data = tmp_path / "m.bug", tmp_path / "empty.dat"
    model.write_text("model { y ~ dnorm(centre, 1) }")
    data.write_text("list()")
    tell = Relay()
    with pytest.raises(BugsError, match="centre"):
        Job(str(model), (str(data),), (), {}, "auto", None, None, None).compile(tell)
    assert any("holds no values" in notice.message for notice in tell.told)
