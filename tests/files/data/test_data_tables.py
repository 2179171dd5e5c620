"""Rectangular files and spreadsheets."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bugs_cli.errors import BugsError, Source
from bugs_cli.files.data.contents import Layout
from bugs_cli.files.data.reading import read_contents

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


def test_values_after_the_end_get_a_warning():
    (notice,) = read("x[]\n1\nEND\n2\n").notices
    assert "ignored" in notice.message


@pytest.mark.parametrize(
    ("text", "y"),
    [
        ('"id","y"\n"#1",1\n"#2b",2\n"# 3",3', [1, 2, 3]),
        ("id,y\n#1a,1\n#2b,2\n# the end", [1, 2]),
        ("id,y\n# the first, of two\na,1\n# b,2\nc,3", [1, 3]),
        ("y,x\n1,1\n#2,2\n3,3", [1, 3]),
        ('id,y\n# a 5" nail\n"b",1\n"c",2', [1, 2]),
        ('"y"\t"notes"\n"1"\t7\t\n"2"\t8\t\n', [7, 8]),
        ('"y","notes"\n"a",7,\n"b",8,"late"\n', [7, 8]),
        ('"y" "x"\n"1" 7 \n"2" 8 \n', [7, 8]),
        ("y\tnotes\nfirst\t7\t\nsecond\t8\t\n", [7, 8]),
        ("x,y\n0.5,7,\n1.5,8,\n", [7, 8]),
        ("id,y\na,7,\nb,8,\n", [7, 8]),
        ('"y"\n1,5\n2,25\n', [1.5, 2.25]),
        ("y\n1,5\n2\n", [1.5, 2]),
        ("\u201cid\u201d,\u201cy\u201d\n\u201ca, b\u201d,1\n\u201copen,2\nc,3", [1, 2, 3]),
        ('"a","b","y"\n"x","Y",1\n"c","d",2', [1, 2]),
        ("#,y\n1,5\n2,6", [5, 6]),
        ("id;y\n#1a;1,5\n#2b;2,5", [1.5, 2.5]),
        ("arm,y\ndrug,1\nwaiting list (n=30),2", [1, 2]),
        ("x y \n1 7 \n2 8 \n", [7, 8]),
        ("x, y, N\nlist(y = 1, N = 2)", 1),
    ],
)
def test_labels_move_no_values(text, y):
    assert_array_equal(read(text).values["y"].array, y)


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("id;y\na;1,5\n#b;2,5\nc;3,5", "a row with the label #b"),
        ("id,y,notes\na,1,\n#b,,lost\nc,3,", "a row with the label #b"),
        ("y x notes\n1 7 5 \n2 8 6 \n", "its first may be a row name"),
    ],
)
def test_unquoted_labels_that_could_move_values_are_refused(text, doubt):
    with pytest.raises(BugsError, match=doubt):
        read(text)


def test_decimal_commas_without_a_header_do_not_make_columns():
    with pytest.raises(BugsError, match="'1,5' is not a number"):
        read("1,5;3\n2,5;4\n", columns=["x", "y", "Y"])


def test_empty_cell_without_a_header_is_missing():
    values = read("1,\n,4\n", columns=["x", "y"]).values
    assert_array_equal([values["x"].array, values["y"].array], [[1, NA], [NA, 4]])


@pytest.mark.parametrize("text", ['id,y\n"a,1\nb,2\n"c,3\nd,4', 'id,y\nelm,1\n",2\n",3\noak,4'])
def test_stray_quotes_do_not_swallow_rows(text):
    with pytest.raises(BugsError, match=r"a quote on line [23] runs on to line 4"):
        read(text)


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
        ("id,y\nred,1\n#2b,2", 3, "may be a comment, or a row"),
        ("y\tx\tnotes\n1\t7\t3\t\n2\t8\t4\t", 2, "a row name"),
        ("x[] y[]\n1 2 3\n4\nEND", 2, "3 values"),
        ("x[] y[]\n1 2\n3\n5 6\n7\n9 0\nEND", 3, "put it on one line"),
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
