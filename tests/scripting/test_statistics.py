"""The tables of a session, against the same figures worked out from its CODA files."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from shell import script

Y, COUNTS = np.array([0.3, 1.2, -0.4]), np.array([2, 0, 5])
MODEL = """model {
  d[1] <- 0
  for (j in 2:4) { d[j] ~ dnorm(0, 1)\n y[j - 1] ~ dnorm(d[j], tau) }
  tau ~ dgamma(4, 1)
  for (j in 1:4) { k[j] ~ dpois(1.5) }
  for (j in 1:3) { n[j] ~ dpois(rate) }
  rate ~ dgamma(1, 1)
}"""
START = """modelCheck('m.bug')\nmodelData('m.dat')\nmodelCompile(3)\nmodelUpdate(200)
modelPrecision(12)\nsamplesSet('d')\nsamplesSet('k')\nsamplesSet('tau')\nsamplesSet('rate')\n"""
WINDOW = "samplesBeg(251)\nsamplesEnd(480)\nsamplesThin(3)\nsamplesFirstChain(2)\n"
LEVELS = (0.025, 0.5, 0.975)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.bug").write_text(MODEL)
    Path("m.dat").write_text("list(y = c(0.3, 1.2, -0.4), k = c(NA, NA, NA, 1), n = c(2, 0, 5))")


def session(before, after):
    """The rows that are printed, and the draws inside the window."""
    reply = script(f"{START}{before}\nmodelUpdate(300)\nsamplesCoda('*', '')\n{WINDOW}{after}")
    assert reply.status == 0, reply.err
    chains = np.stack([np.loadtxt(f"CODAchain{n}.txt")[:, 1] for n in (2, 3)])
    draws = {"d[1]": np.zeros(2 * 77), "k[4]": np.ones(2 * 77)}
    for name, first, _ in map(str.split, Path("CODAindex.txt").read_text().splitlines()):
        draws[name] = chains[:, int(first) + 49 : int(first) + 279 : 3].ravel()
    rows = [line.strip().split("\t") for line in reply.out.splitlines()]
    rows = [row for row in rows if row[-1][-1:].isdigit() and len(row) > 1]
    return {name: list(map(float, figures)) for name, *figures in rows}, draws


def ranks(draws, names):
    found = stats.rankdata([draws[name] for name in names], "max", axis=0)
    return dict(zip(names, np.quantile(found, LEVELS, axis=1).T.round(9).tolist(), strict=True))


def test_ranks_count_constants_and_data_and_ties_share_the_highest():
    table, draws = session("ranksSet('d')\nranksSet('k')", "ranksStats('*')")
    d, k = ([f"{name}[{j}]" for j in range(1, 5)] for name in "dk")
    assert table == ranks(draws, d) | ranks(draws, k)


def test_a_rank_is_among_all_that_was_last_set_whatever_is_shown():
    table, draws = session("ranksSet('d[2:3]')\nranksSet('d')", "ranksStats('d[3]')")
    assert table == {"d[3]": ranks(draws, [f"d[{j}]" for j in range(1, 5)])["d[3]"]}
    reply = script(f"{START}ranksSet('d')\nmodelUpdate(9)\nranksClear('d[1]')\nranksStats('d[3]')")
    assert reply.status == 1 and "not monitored" in reply.err


def test_statistics_are_those_of_the_draws_in_the_window():
    table, draws = session("summarySet('tau')", "samplesStats('d')\nsummaryStats('tau')")
    for name, row in table.items():
        own = draws[name]
        expected = [own.mean(), own.std(ddof=1), *np.quantile(own, LEVELS)]
        if name != "tau":
            expected.append(251)
            assert row.pop(2) == pytest.approx(own.std() / np.sqrt(own.size), rel=0.5)
        assert row == pytest.approx([*expected, own.size])
    assert len(table) == 4


def test_dic_is_that_of_the_draws_in_the_window():
    table, draws = session("dicSet()", "dicStats()")
    d, tau, rate = np.array([draws[f"d[{j}]"] for j in (2, 3, 4)]).T, draws["tau"], draws["rate"]
    deviances = {
        "y": (
            -2 * stats.norm.logpdf(Y, d, tau[:, None] ** -0.5).sum(1).mean(),
            -2 * stats.norm.logpdf(Y, d.mean(0), tau.mean() ** -0.5).sum(),
        ),
        "n": (
            -2 * stats.poisson.logpmf(COUNTS, rate[:, None]).sum(1).mean(),
            -2 * stats.poisson.logpmf(COUNTS, rate.mean()).sum(),
        ),
        "k": (-2 * stats.poisson.logpmf(1, 1.5),) * 2,
    }
    deviances["total"] = tuple(np.sum(list(deviances.values()), axis=0))
    for name, (mean, plugged) in deviances.items():
        expected = [mean, plugged, 2 * mean - plugged, mean - plugged]
        assert table[name] == pytest.approx(expected, abs=1e-8)
