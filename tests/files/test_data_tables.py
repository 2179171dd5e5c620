"""Rectangular files and spreadsheets."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bugs_cli.errors import BugsError, Source
from bugs_cli.files.contents import Layout
from bugs_cli.files.reading import read_contents

NA = np.nan


def read(text, **layout):
    (contents,) = read_contents(Source("d", text), Layout(wanted={"x", "y", "Y"}, **layout))
    for name in ("x", "y"):
        if name in contents.unusable:
            raise contents.unusable[name]
    return contents


@pytest.mark.parametrize(
    "text",
    [
        "x[] y[]\n1.5 NA\n-2 4\nEND\n",
        "Counts\n\ty[ ]\tx []  # note\nNA 1.5\n\n4 -2",
        "x[]\ny[]\n1.5\nNA\n-2\n4\nEND",
        "x[]\ty[]\n1.5\t\n-2\t4\nEND\n",
        "y[]\tx[]\n\t1.5\n4\t-2\n\t\n",
        "y[] x[]\n#N/A 1.5 #NOTE: none\n4 -2\n",
        "x,y\n1.5,NA\n-2,4\n",
        "x,y\n1.5,\n-2,4\n,\n,\n",
        'My study,,\n,,\nid, x ,y\n"a, b",1.5,#N/A\nc,-2,4\n',
        '"","x","y"\n"1",1.5,NA\n"2",-2,4\n',
        '"x" "y"\n"1" 1.5 NA\n"2" -2 4\n',
        "sep=;\nx;y\n1,5;\n-2;4\n",
        'x,y\n"1,5",.\n-2,4\n',
        "x\ty\n1,5\t\n-2\t4\n",
        "# from the lab\n  x    y\n1.5   NA\n -2    4\n",
        "x[],y[]\n1.5,NA\n-2,4\nEND\n",
    ],
)
def test_same_table_however_saved(text):
    contents = read(text)
    assert_array_equal(contents.values["x"].array, [1.5, -2])
    assert_array_equal(contents.values["y"].array, [NA, 4])
    assert not contents.notices


@pytest.mark.parametrize(
    "text",
    ["Y[,3] Y[, 1]\n1 2\n3 4\nEND", '"Y[,3]","Y[,1]"\n1,2\n3,4', "Y[,3],Y[,1]\n1,2\n3,4"],
)
def test_columns_of_a_matrix(text):
    assert_array_equal(read(text).values["Y"].array, [[2, NA, 1], [4, NA, 3]])


@pytest.mark.parametrize(
    "text", ["1 2 3\n4 5 6\n", "1,2,3\n4,5,6", '"1","2","3"\n"4","5","6"', "1 2\n3\n4 5\n6\nEND\n"]
)
def test_declared_matrix_takes_adjacent_columns(text):
    values = read(text, columns=["Y", "x"], shapes={"Y": (2, 2), "x": (2,)}).values
    assert_array_equal(values["Y"].array, [[1, 2], [4, 5]])
    assert_array_equal(values["x"].array, [3, 6])


def test_empty_column_between_tabs_is_not_a_wrapped_row():
    values = read("x[]\ty[]\n1\t\n2\t\n3\t\n4\t\nEND").values
    assert_array_equal(values["x"].array, [1, 2, 3, 4])
    assert_array_equal(values["y"].array, [NA] * 4)


def test_spreadsheet_error_does_not_hide_a_row_without_a_header():
    with pytest.raises(BugsError, match="'#VALUE!' is not a number"):
        read("#VALUE! 2\n3 4\n", columns=["x", "y"])


def test_table_longer_than_a_batch():
    values = read("x;y\n" + "".join(f"{k},5;NA\n" for k in range(5000))).values
    assert_array_equal(values["x"].array, np.arange(5000) + 0.5)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x[] y[]\n1 2 3\n4\nEND", "3 values"),
        ("x,y\n1,2\n,\n3,4", "empty"),
        ("x\n1\n\n3", "empty"),
        ("x[]\n1\nEND\n2\n", "ignored"),
    ],
)
def test_doubtful_table_gets_a_warning(text, words):
    (notice,) = read(text).notices
    assert words in notice.message


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("x[] y[]\n1 2\n3\nEND", 3, "1 value, but the table has 2 columns"),
        ("x[] y[]\n1 2\n3 O\nEND", 3, "'O' is not a number"),
        ("x[] y[]\n1 2\n#DIV/0! 4\nEND", 3, "'#DIV/0!' is not a number"),
        ("x[] y\n1 2\nEND", 1, "needs brackets, as in y[]"),
        ("x y\na 1 2\nb 3 4", 2, "the row's name"),
        ('// note\n{"x": 1}', 1, "no comments"),
        ("x[] x[]\n1 2\nEND", 1, "two columns"),
        ("x[1,] x[2,]\n1 2\nEND", 1, "first index empty"),
        ("1 2\n3 4", 1, "--columns"),
        ("x,y\n", 1, "no rows"),
        ("x,y,x\n1,2,3", 1, "two columns"),
        ("x,y\n1,2\n3", 3, "1 cell"),
        ("x\n1,5\n2,5", 2, "decimal comma"),
        ("x,y\n1,2\n3,high", 3, "the column y holds 'high'"),
        ('x,y\n"1,234",2\n5,6', 2, "could be 1234 or 1.234"),
        ("x;y\n1.234;2,5\n5;6", 2, "could be 1234 or 1.234"),
        ("x;y\n1.5;2\n2,5;6", 3, "mixes"),
        ("id,x\na,1\nb,2\nTotal,3", 4, "summary"),
    ],
)
def test_mistake(text, line, words):
    with pytest.raises(BugsError) as caught:
        read(text)
    notice = caught.value.notice
    assert notice.span.line == line
    assert words in f"{notice.message} {notice.hint}"


def test_sideways_table_is_not_dealt_out():
    with pytest.raises(BugsError, match="3 values, but the table has 2 columns"):
        read("1 2 3\n4 5 6", columns=["x", "y"], shapes={"x": (3,), "y": (3,)})
