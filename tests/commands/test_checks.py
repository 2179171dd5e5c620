"""Each predictive check rejects a wrong model and passes the true one."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from shell import pybugs

from bugs_cli.api.jobs import Job
from bugs_cli.api.tasks.checks import replicates
from bugs_cli.api.tasks.simulate import Changes, Simulator
from bugs_cli.files.data.writing import format_list
from bugs_cli.report.plots import replicates as plots

N = 120
GROUP = np.arange(N) % 4 + 1.0
POISSON = "for (i in 1:N) { y[i] ~ dpois(m) }\n m ~ dgamma(1, 0.1)"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fit(body, block="", **data):
    Path("m.bug").write_text(f"{block} model {{ {body} }}")
    Path("m.dat").write_text(format_list({k: np.array(v, float) for k, v in data.items()}))
    reply = pybugs("run m.bug --data m.dat --iter 2000 --save m.run")
    assert reply.status == 0, reply.err


def check(options=""):
    reply = pybugs(f"simulate m.run --format json {options}")
    assert reply.status == 0, reply.err
    return json.loads(reply.out)["nodes"]


def passes(row):
    return 0.025 < row["p"] < 0.975


def fails(row):
    return not 0.005 < row["p"] < 0.995


def test_counts_with_too_many_zeros_fail_as_poisson_and_pass_as_zero_inflated():
    rng = np.random.default_rng(1)
    y = rng.poisson(4, N) * (rng.random(N) < 0.6)
    names = "chisq(y)", "freeman.tukey(y)", "share(y=0)", "ratio"
    formula = "--check ratio=pow(sd(y),2)/mean(y)"
    fit(POISSON, N=N, y=y)
    wrong = check(formula)
    assert all(wrong[name]["p"] < 0.005 for name in names) and passes(wrong["mean(y)"])
    assert wrong["share(y=0)"]["observed"] == np.mean(y == 0)
    assert wrong["ratio"]["observed"] == pytest.approx(y.var(ddof=1) / y.mean())
    inflated = "for (i in 1:N) { y[i] ~ dpois(m * z[i])\n z[i] ~ dbern(p) }"
    fit(f"{inflated}\n m ~ dgamma(1, 0.1)\n p ~ dunif(0, 1)", N=N, y=y)
    true = check(f"{formula} --redraw z")
    assert all(passes(true[name]) for name in names)


def test_discrepancies_equal_their_formulas_and_their_closed_forms():
    y = np.random.default_rng(2).poisson(3, N).astype(float)
    y[5] = np.nan
    fit(POISSON, N=N, y=y)
    own = "sum(pow(y[1:5]-m,2)/m)+sum(pow(y[7:N]-m,2)/m)"
    found = check(f"--check own={own} --check top=max(y[7:N])")
    assert found["own"] == pytest.approx(found["chisq(y)"], rel=1e-3)
    assert found["top"]["observed"] == y[6:].max()
    assert abs(found["chisq(y)"]["mean"] - (N - 1)) < 4.5 * found["chisq(y)"]["mcse"]
    seen, rates = y[~np.isnan(y)], stats.gamma(1 + np.nansum(y), scale=1 / (N - 0.9))
    exact = rates.expect(lambda m: ((np.sqrt(seen) - np.sqrt(m)) ** 2).sum())
    assert found["freeman.tukey(y)"]["observed"] == pytest.approx(exact, rel=0.002)
    assert all(map(passes, (found["chisq(y)"], found["freeman.tukey(y)"])))


def test_totals_show_a_grouping_that_the_model_of_binary_data_lacks():
    y = np.random.default_rng(3).random(N) < np.array([0.1, 0.5, 0.5, 0.9])[GROUP.astype(int) - 1]
    Path("more.csv").write_text("g\n" + "\n".join(map(str, GROUP)))
    names = "sum(y[g=1])", "sum(y[g=4])", "chisq(y by g)", "freeman.tukey(y by g)"
    fit("for (i in 1:N) { y[i] ~ dbern(p) }\n p ~ dunif(0, 1)", N=N, y=y)
    wrong = check("--by g --data more.csv")
    assert all(fails(wrong[name]) for name in names) and passes(wrong["share(y=0)"])
    assert wrong["sum(y[g=4])"]["observed"] == y[GROUP == 4].sum()
    body = "for (i in 1:N) { y[i] ~ dbern(p[g[i]]) }\n for (k in 1:4) { p[k] ~ dunif(0, 1) }"
    fit(body, N=N, y=y, g=GROUP)
    assert all(passes(check("--by g")[name]) for name in names)


def test_groups_show_their_labels_whether_the_model_uses_them_or_not():
    Path("d.csv").write_text("y,town,arm\n1,York,b\n4,Leeds,b\n2,York,a\n0,Leeds,a\n")
    body = "for (i in 1:4) { y[i] ~ dpois(m[town[i]]) }\n for (k in 1:2) { m[k] ~ dexp(1) }"
    Path("m.bug").write_text(f"model {{ {body} }}")
    assert pybugs("run m.bug --data d.csv --iter 200 --save m.run").status == 0
    assert check("--by town")["sum(y[town=York])"]["observed"] == 3
    assert check("--by arm --data d.csv")["sum(y[arm=b])"]["observed"] == 5
    assert "town Leeds" in pybugs("plot check m.run --by town").out


def test_a_matrix_is_grouped_by_a_counter_or_by_a_vector_of_either_axis():
    y = np.random.default_rng(4).multinomial(20, [0.2, 0.3, 0.5], 4)
    Path("more.dat").write_text("list(row = c(1, 1, NA, 2), column = c(7, 7, 9))")
    body = "for (i in 1:4) { y[i, 1:3] ~ dmulti(p[], 20) }\n p[1:3] ~ ddirch(a[])"
    fit(body, y=y, a=[1, 1, 1])
    assert check("--by i")["sum(y[i=3])"]["observed"] == 20
    assert check("--by row --data more.dat")["sum(y[row=1])"]["mean"] == 40
    found = check("--by column --data more.dat")
    assert found["sum(y[column=7])"]["observed"] == y[:, :2].sum()
    assert abs(found["chisq(y)"]["mean"] - 12) < 4.5 * found["chisq(y)"]["mcse"]


def test_a_series_is_measured_against_its_own_past_on_both_sides():
    y = np.random.default_rng(5).normal(size=N).cumsum()
    fit("for (t in 2:N) { y[t] ~ dnorm(y[t - 1] + d, 1) }\n d ~ dnorm(0, 1.0E12)", N=N, y=y)
    row = check()["chisq(y)"]
    assert row["observed"] == pytest.approx((np.diff(y) ** 2).sum(), rel=1e-5)
    assert row["p"] == pytest.approx(stats.chi2(N - 1).sf(row["observed"]), abs=0.05)


@pytest.mark.parametrize("spelling", ["I(c[i], )", "\n late[i] ~ dinterval(t[i], c[i])"])
@pytest.mark.parametrize("staggered", [False, True])
def test_censored_times_count_by_their_share_beyond_the_bound(spelling, staggered):
    rng = np.random.default_rng(6)
    times, ends = rng.weibull(4, 300), rng.uniform(0.5, 1.5, 300) if staggered else 1.1
    late = times > ends
    # As in most data sets, the limit is not known for those who did not reach it.
    limits = np.where(late, ends, 0 if "I(" in spelling else times + 0.001)
    data = {"t": np.where(late, np.nan, times), "c": limits, "late": late}
    for shape, verdict in ((1, fails), (4, passes)):
        body = f"for (i in 1:300) {{ t[i] ~ dweib({shape}, r) {spelling} }}\n r ~ dgamma(1, 1)"
        fit(body, **data)
        found = check()
        shares = [row for name, row in found.items() if name.startswith("share(t>=")]
        assert len(shares) == (3 if staggered else 1) and verdict(shares[0])
        assert staggered or shares[0]["observed"] == pytest.approx(late.mean())
        assert "mean(late)" not in found


def test_values_below_a_limit_of_detection_count_by_their_share():
    y = np.random.default_rng(7).normal(size=N)
    body = "for (i in 1:N) { y[i] ~ dnorm(m, 1) I(, c[i]) }\n m ~ dnorm(0, 1)"
    fit(body, N=N, y=np.where(y < -0.5, np.nan, y), c=np.where(y < -0.5, -0.5, 99))
    row = check()["share(y<=-0.5)"]
    assert passes(row) and row["observed"] == pytest.approx(np.mean(y < -0.5))


def plotted(x=None, by=None, nodes=()):
    job = Job("m.run", (), (), {}, "auto", None, None, None)
    found = replicates(Simulator(job, Changes(), lambda *_: None), nodes, ["more.dat"])
    return plots.check(found, x, by, pytest.fail).panels


def test_the_plot_sets_the_data_beside_the_range_of_their_replicates():
    rng, time = np.random.default_rng(8), np.arange(N) % 10
    y = rng.poisson(np.where(time == 9, 9, 2))
    Path("more.dat").write_text(format_list({"time": time, "g": GROUP, "x": rng.normal(size=N)}))
    fit(POISSON, N=N, y=y)
    bars, dots = plotted()[0].marks
    assert dots.y.tolist() == np.bincount(y, minlength=len(dots.x)).tolist()
    expected = N * stats.poisson(y.mean()).pmf(dots.x[:5])
    assert (bars.y[0:15:3] < expected).all() and (expected < bars.y[1:15:3]).all()
    band, _, dots = plotted("time")[0].marks
    assert dots.y == pytest.approx(y.reshape(-1, 10).mean(axis=0))
    assert (dots.y > band.y[1]).tolist() == [False] * 9 + [True]
    assert [panel.title for panel in plotted("x", "g")] == ["g 1", "g 2", "g 3", "g 4"]
    assert "95% of replicates" in pybugs("plot check m.run y[1:50] --x i").out
    assert "m is not an observed response" in pybugs("plot check m.run m").err

    y = rng.normal(size=N)
    fit("for (i in 1:N) { y[i] ~ dnorm(m, 1) }\n m ~ dnorm(0, 1.0E9)", N=N, y=y)
    band, line = plotted()[0].marks
    assert line.y == pytest.approx((y[:, None] <= line.x).mean(axis=0))
    exact = stats.binom(N, stats.norm.cdf(band.x)).interval(0.95)
    assert band.y == pytest.approx(np.array(exact) / N, abs=2.5 / N)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--check twice=2*m", "the same for every replicate"),
        ("--check m=sum(y)", "already a variable m"),
        ("--check t=sum(yy)", "yy"),
        ("--check sum(y)", "NAME = FORMULA"),
        ("--by site", "the data have no site"),
        ("--by N", "N does not have one element for each of y"),
        ("--by i --monitor y", "takes no --monitor"),
        ("--check sum(y) --set N=2", "for the replicates"),
    ],
)
def test_faulty_checks_are_refused(options, words):
    fit(POISSON, N=3, y=[1, 2, 3])
    reply = pybugs(f"simulate m.run {options}")
    assert reply.status and words in reply.err and not reply.out


@pytest.mark.parametrize(
    ("opening", "block"),
    [
        ("for (i in 1:N) { z[i] <- log(y[i]) / unit - x[i] }", ""),
        ("for (i in 1:N) { z[i] <- w[i] / unit  w[i] <- log(y[i]) }", ""),
        ("", "data { for (i in 1:N) { z[i] <- log(y[i]) / unit } }"),
    ],
)
def test_a_check_cannot_pair_a_replicate_with_the_data_that_it_was_computed_from(opening, block):
    body = "for (i in 1:N) { z[i] ~ dnorm(m * x[i], 1) }  m ~ dnorm(0, 1)"
    fit(f"{opening} {body}", block, N=3, y=[1, 2, 9], x=[1, 2, 3], unit=2)
    reply = pybugs("simulate m.run --check t=max(y)-max(z)")
    assert reply.status and "a check cannot read y" in reply.err and not reply.out
    assert "t" in check("--check t=unit*sum(z*x)/N")


def test_the_zeros_of_a_trick_get_no_p_values():
    trick = "for (i in 1:3) { z[i] ~ dpois(10 + pow(x[i] - m, 2) / 2) } m ~ dnorm(0, 1)"
    fit(trick, z=[0, 0, 0], x=[1, 2, 3])
    for command in ("simulate", "plot check"):
        assert "there is nothing to check" in pybugs(f"{command} m.run").err
    fit(f"{trick}; y ~ dnorm(m, 1)", z=[0, 0, 0], x=[1, 2, 3], y=2)
    assert list(check()) == ["y"]
