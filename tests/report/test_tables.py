import math

import pytest

from bugs_cli.analysis.summary import FIGURES
from bugs_cli.report.figures import figure_cells
from bugs_cli.report.tables import Table, plain, styled


def cells(mean, sd, mcse):
    values = (mean, sd, mcse, mean - 2 * sd, mean, mean + 2 * sd, 1104.6, 870, 1.0012)
    return figure_cells(dict(zip(FIGURES, values, strict=True)))


def test_a_row_in_the_order_of_the_paper():
    expected = ["2.712", "0.271", "2.170", "3.255", "2.712", "0.0081", "1105", "1.001"]
    assert cells(2.71234, 0.27123, 0.00812) == expected


def test_a_mean_far_above_its_interval_has_only_its_own_digits():
    values = (6.2016461e-4, 0.020644261, 2.3e-4, 0, 0, 1.8123e-23, 5800, 870, 1.0)
    row = figure_cells(dict(zip(FIGURES, values, strict=True)))
    assert row[:5] == ["0.0006", "0.0206", "0", "1.8e-23", "0"]


@pytest.mark.parametrize(
    ("mean", "sd", "mcse", "text"),
    [
        (2.71234, 0.3, 0.03, "2.71"),
        (2.71234, 0.3, 0.0003, "2.7123"),
        (2.71234, 0.3, 0.2, "2.71"),
        (1527.4, 400, 20, "1527"),
        (-0.0001, 1, 0.03, "0.00"),
        (1.23456e-9, 1e-10, 3e-12, "1.235e-09"),
        (1.23456e20, 1e19, 3e17, "1.235e+20"),
        (5.0, 0, math.nan, "5"),
        (math.inf, math.nan, math.nan, "inf"),
        (math.nan, math.nan, math.nan, "-"),
    ],
)
def test_digits_suit_the_error(mean, sd, mcse, text):
    assert cells(mean, sd, mcse)[0] == text


def test_plain_tables_line_up_on_the_decimal_point():
    table = Table(["node", "mean"], [["a", "1.5"], ["beta", "-20.125"], ["c", "7"]], "title")
    assert plain(table).splitlines() == [
        "title",
        "",
        "node     mean",
        "a       1.5",
        "beta  -20.125",
        "c       7",
    ]


def test_styled_tables_keep_brackets_and_are_never_cut(monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    name = "w[red]" + "x" * 50
    text = styled(Table(["node", "mean"], [[name, "1.2345678"]], "[bold]title"))
    assert name in text and "1.2345678" in text and "[bold]title" in text
