"""The language reference says what the definitions say."""

import re
import runpy
from pathlib import Path

from bugs_cli.library.functions.base import Function
from bugs_cli.library.functions.special_forms import ARGUMENTS
from bugs_cli.library.standard import STANDARD

TABLES = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "make_tables.py"))
PAGE = TABLES["PAGE"].read_text(encoding="utf-8")


def test_tables_are_current():
    assert TABLES["with_tables"](PAGE) == PAGE, "run python docs/make_tables.py"


def test_stale_table_is_rewritten():
    stale = PAGE.replace("precision tau = 1 / variance", "variance tau")
    assert stale != PAGE == TABLES["with_tables"](stale)


def test_every_name_is_on_the_page():
    functions = {name for function in STANDARD.entries(Function) for name in function.names}
    names = {*STANDARD.distribution_names(), *functions, *ARGUMENTS} - {"neg"}
    shown = set(re.findall(r"(?:`|~ )([\w.]+)[(`]", PAGE))
    assert {name for name in names if name[0].isalpha()} <= shown
