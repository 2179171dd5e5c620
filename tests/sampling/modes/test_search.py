"""The search before a chain starts: it must find the heaviest basin, and own up to any rival."""

import warnings

import numpy as np
import pytest
from sampling.chains import engine_for, sample, start
from scipy.stats import norm

from bugs_cli import compile_model
from bugs_cli.sampling import tuning
from bugs_cli.sampling.chain import Chain
from bugs_cli.sampling.modes.basins import CellKinds, Surveyor
from bugs_cli.sampling.modes.class_entropy import Classes
from bugs_cli.sampling.modes.landscape import Landscape
from bugs_cli.sampling.starting import start_chain

rng = np.random.default_rng(11)
TIMES = np.sort(rng.uniform(0, 50, 45))
WAVE = """w ~ dunif(0, 8)  for (i in 1:45) { y[i] ~ dnorm(cos(w * t[i]), 4) }"""
WAVE_DATA = {"t": TIMES, "y": np.cos(5.3 * TIMES) + 0.5 * rng.normal(size=45)}
YEARS = np.arange(1900.0, 1980)
DAYS = np.linspace(20, 440, 8)
SCORES = rng.normal(size=(80, 1))
HOURS = np.array([0.25, 0.5, 1, 2, 3, 4, 6, 8, 12, 24])
ABSORPTION = """ka ~ dlnorm(-1, 0.25)  ke ~ dlnorm(-1, 0.25)  V ~ dlnorm(m, p)
    for (i in 1:10) {
      y[i] ~ dnorm(100 / V * ka / (ka - ke) * (exp(-ke * t[i]) - exp(-ka * t[i])), 400) }"""
CURVE = {"t": HOURS, "y": 100 / 30 / 0.9 * (np.exp(-0.15 * HOURS) - np.exp(-1.5 * HOURS))}

# Each has one basin with all the mass, where the data were made, and others that trap a chain.
TRAPS = {
    "a frequency": (WAVE, WAVE_DATA, lambda v: abs(v["w"] - 5.3) < 0.03),
    "a frequency, an amplitude and a phase": (
        """w ~ dunif(0, 8)  a ~ dunif(0, 9)  phase ~ dunif(0, 6.3)  tau ~ dgamma(0.1, 0.1)
           for (i in 1:45) { y[i] ~ dnorm(a * sin(w * t[i] + phase), tau) }""",
        WAVE_DATA,
        lambda v: abs(v["w"] - 5.3) < 0.05,
    ),
    "a rate far below its prior": (
        """stock ~ dlnorm(15, 1)  rate ~ dunif(0, 50)
           for (i in 1:6) { y[i] ~ dlnorm(log(rate * max(stock - used[i], 100)), 200) }""",
        {"used": 5e5 * np.arange(6), "y": 1e-6 * (3.5e6 - 5e5 * np.arange(6))},
        lambda v: v["rate"] < 1e-5,
    ),
    "the larger of two steps": (
        """k ~ dunif(1900, 1980)  a ~ dnorm(0, 0.01)  b ~ dnorm(0, 0.01)
           for (i in 1:80) { y[i] ~ dnorm(a + b * step(x[i] - k), 10) }""",
        {"x": YEARS, "y": 2.0 * (YEARS < 1935) + 4.0 * (YEARS > 1973)},
        lambda v: abs(v["k"] - 1973.5) <= 0.5,
    ),
    "components of unequal width": (
        """for (k in 1:2) { m[k] ~ dnorm(0, 1.0E-6) }  p ~ dbeta(1, 1)
           for (i in 1:60) { z[i] ~ dbern(p)  y[i] ~ dnorm(m[z[i] + 1], tau[z[i] + 1]) }""",
        {"tau": [1, 0.02], "y": np.r_[rng.normal(100, 1, 40), rng.normal(130, 7, 20)]},
        lambda v: abs(v["m"][0] - 100) < 1,
    ),
    "a factor with one positive loading": (
        """for (i in 1:80) { f[i] ~ dnorm(0, 1)
             for (j in 1:4) { y[i, j] ~ dnorm(b[j] * f[i], 5) } }
           b[1] ~ dnorm(0, 1) T(0, )  for (j in 2:4) { b[j] ~ dnorm(-1, 1) }""",
        {"y": SCORES + 0.45 * rng.normal(size=(80, 4))},
        lambda v: v["b"].min() > 0.5,
    ),
    "absorption and elimination exchanged": (
        ABSORPTION,
        {**CURVE, "m": 3.4, "p": 10},
        lambda v: v["ka"] > v["ke"],
    ),
    "growth curves with plateaus and funnels all round": (
        """for (k in 1:3) { m[k] ~ dnorm(0, 1.0E-4)  spread[k] ~ dgamma(0.001, 0.001) }
           for (i in 1:4) { for (k in 1:3) { h[i, k] ~ dnorm(m[k], spread[k]) }
             for (j in 1:8) {
               y[i, j] ~ dnorm(exp(h[i, 1] - exp(h[i, 2] - exp(h[i, 3]) * day[j])), tau) } }
           tau ~ dgamma(0.001, 0.001)""",
        {
            "day": DAYS,
            "y": np.outer([400, 520, 470, 600], np.exp(-4 * np.exp(-DAYS / 90)))
            + 8 * rng.normal(size=(4, 8)),
        },
        lambda v: v["tau"] > 0.003 and abs(v["m"][2] + 4.5) < 1,
    ),
    "a wide basin beside a higher spike": (
        "x ~ dnorm(3, 0.1)  y ~ dnorm(step(x) * 1.0E5 * (x - 5) + step(-x) * 2 * (x + 5), 1)",
        {"y": 0},
        lambda v: v["x"] < 0,
    ),
}


@pytest.mark.parametrize(
    ("name", "sampler"), [*((name, "auto") for name in TRAPS), ("a frequency", "gibbs")]
)
def test_the_first_chain_starts_in_the_heaviest_basin(name, sampler):
    body, data, is_right = TRAPS[name]
    engine = engine_for(body, sampler, **data)
    for seed in range(3):
        chain = start(engine, seed)
        chain.advance(100)
        assert is_right(chain.values()) and not chain.notices


NOISE, SLOPES = rng.normal(size=(2, 40))
REGRESSION = """m ~ dnorm(0, 1)  b ~ dnorm(0, 1) BOUNDS  s ~ dunif(0, 100)
    for (i in 1:40) { y[i] ~ dnorm(m + b * x[i], 1 / (s * s)) }"""
# With a slope of 15 the mode at the data has about e^80 times the mass of that at the prior, and
# with one of 25 about e^-100 times.
CONFLICTS = {
    **{
        f"a slope of {slope} {bounds}": (
            REGRESSION.replace("BOUNDS", bounds),
            {"x": SLOPES, "y": 1 + slope * SLOPES + 0.1 * NOISE},
            lambda v, slope=slope: (v["b"] > 10) == (slope == 15),
        )
        for slope, bounds in [(15, ""), (15, "T(0, )"), (25, "")]
    },
    "a slope far beyond its prior, with hardly any noise": (
        """a ~ dnorm(0, 1)  b ~ dnorm(0, 1)  tau ~ dgamma(0.001, 0.001)
           for (i in 1:40) { y[i] ~ dnorm(a + b * x[i], tau) }""",
        {"x": SLOPES, "y": 45 * SLOPES + 1e-4 * NOISE},
        lambda v: v["b"] < 10,
    ),
    "two responses whose conflicts go opposite ways": (
        """for (k in 1:2) { m[k] ~ dnorm(0, 1) }  s ~ dunif(0, 100)  t ~ dunif(0, 100)
           for (i in 1:40) { y[i] ~ dnorm(m[1], pow(s, -2))  z[i] ~ dnorm(m[2], pow(t, -2)) }""",
        {"y": 15 + NOISE / 10, "z": 25 + NOISE / 10},
        lambda v: v["m"][0] > 10 > v["m"][1],
    ),
    "a mean vector under a Wishart precision": (
        """b[1:2] ~ dmnorm(zero[], I[, ])  T[1:2, 1:2] ~ dwish(R[, ], 2)
           for (i in 1:40) { y[i, 1:2] ~ dmnorm(b[], T[, ]) }""",
        {"zero": [0, 0], "I": np.eye(2), "R": np.eye(2) / 500, "y": np.c_[25 + NOISE / 3, SLOPES]},
        lambda v: v["b"][0] < 10,
    ),
    "the mean of a Poisson model's effects": (
        """m ~ dnorm(0, 1)  tau ~ dgamma(0.001, 0.001)
           for (i in 1:40) { u[i] ~ dnorm(m, tau)  y[i] ~ dpois(exp(u[i] - 19)) }""",
        {"y": np.rint(np.exp(6 + NOISE / 3))},
        lambda v: v["m"] < 10,
    ),
    "groups that differ far more than their prior expects": (
        """between ~ dgamma(3, 0.03)  within ~ dgamma(1, 10)
           for (j in 1:8) { u[j] ~ dnorm(0, between)
             for (k in 1:5) { y[j, k] ~ dnorm(u[j], within) } }""",
        {"y": 20 * SLOPES[:8, None] + NOISE.reshape(8, 5)},
        lambda v: v["between"] < 1,
    ),
}


@pytest.mark.parametrize("name", CONFLICTS)
def test_a_conflict_of_prior_and_data_goes_to_the_heavier_side(name):
    body, data, is_right = CONFLICTS[name]
    engine = engine_for(body, **data)
    for seed in range(12):
        chain = start(engine, seed)
        chain.advance(100)
        assert is_right(chain.values())


def factor_model(scores, count):
    """Each factor has three items, whose loadings are all 0.8. Only the first must be positive."""
    draws = np.random.default_rng(2)
    made = (draws.normal(size=(120, count)) + 0.8 * draws.normal(size=(120, 1))) / 1.28
    return engine_for(
        f"""{scores}
        for (k in 1:K) {{ b[1, k] ~ dnorm(0, 1) T(0, )  for (j in 2:3) {{ b[j, k] ~ dnorm(0, 1) }}
          for (j in 1:3) {{ tau[j, k] ~ dgamma(1, 0.5)
            for (i in 1:120) {{ y[i, 3 * k - 3 + j] ~ dnorm(b[j, k] * f[i, k], tau[j, k]) }} }} }}
        for (k in 1:K) {{ zero[k] <- 0  for (j in 1:K) {{ R[j, k] <- equals(j, k) }} }}""",
        y=0.8 * np.repeat(made, 3, 1) + 0.5 * draws.normal(size=(120, 3 * count)),
        K=count,
    )


JOINT_SCORES = "for (i in 1:120) { f[i, 1:K] ~ dmnorm(zero[], Q[, ]) }"
LINKED_FACTORS = {
    "a correlation": (
        f"""{JOINT_SCORES}  rho ~ dunif(-1, 1)  Q[1:2, 1:2] <- inverse(S[, ])
            S[1, 1] <- 1  S[2, 2] <- 1  S[1, 2] <- rho  S[2, 1] <- rho""",
        2,
    ),
    "a Wishart prior": (f"{JOINT_SCORES}  Q[1:K, 1:K] ~ dwish(R[, ], 4)", 3),
    "a shared slope": (
        """g ~ dnorm(0, 1)  for (i in 1:120) { f[i, 1] ~ dnorm(0, 1)
             for (k in 2:K) { f[i, k] ~ dnorm(g * f[i, k - 1], 1) } }""",
        3,
    ),
}


@pytest.mark.parametrize("name", LINKED_FACTORS)
def test_linked_factors_turn_one_at_a_time(name):
    engine = factor_model(*LINKED_FACTORS[name])
    for seed in range(5):
        chain = start(engine, seed)
        chain.advance(100)
        assert chain.values()["b"].min() > 0.2 and not chain.notices
    assert [len(factor) for factor in engine.terrain.signs.factors] == [120 + 2] * LINKED_FACTORS[
        name
    ][1]


def test_without_the_search_those_chains_are_trapped(monkeypatch):
    monkeypatch.setattr(tuning, "SEARCH_COSTLIEST_SWEEP", 0)
    engine = engine_for(WAVE, "gibbs", **WAVE_DATA)
    draws = [sample(engine, ["w"], 1, seed, 100)[0, 0] for seed in range(6)]
    assert np.abs(np.array(draws) - 5.3).max() > 0.1


def test_the_posterior_of_a_frequency_is_that_of_quadrature():
    grid = np.linspace(0, 8, 80_001)
    log_density = -2 * ((WAVE_DATA["y"] - np.cos(grid[:, None] * TIMES)) ** 2).sum(1)
    weights = np.exp(log_density - log_density.max())
    mean = np.average(grid, weights=weights)
    sd = np.average((grid - mean) ** 2, weights=weights) ** 0.5
    draws = sample(engine_for(WAVE, **WAVE_DATA), ["w"], 4000)
    assert draws.mean() == pytest.approx(mean, abs=5 * sd / 1000**0.5)


def surveyor_of(chain):
    landscape = Landscape(chain.engine.starter).of_chain(chain.memory, np.random.default_rng(0))
    return Surveyor(landscape, CellKinds(landscape))


def log_mass(engine, states):
    with np.errstate(all="ignore"):
        return surveyor_of(start(engine)).basin(states).log_mass


def test_the_neck_of_a_funnel_is_as_light_as_its_prior_says():
    """The joint density there is higher by 30 * log(1000) = 207."""
    engine = engine_for(
        """s ~ dlnorm(0, 0.2)
           for (j in 1:30) { b[j] ~ dnorm(0, 1 / (s * s))  y[j] ~ dnorm(b[j], 1.0E-6) }""",
        y=np.zeros(30),
    )
    draws = np.random.default_rng(1)

    def near(scale):
        s = scale * np.exp(0.1 * draws.normal(size=(120, 1)))
        return log_mass(engine, np.hstack([s, s * draws.normal(size=(120, 30))]))

    # Each has an error of sqrt(30 / 2 / 12) = 1.1, from the 12 states that are weighed.
    assert near(1e-3) - near(1) == pytest.approx(-0.1 * np.log(1000) ** 2, abs=6)


def test_classes_are_summed_out_of_the_density():
    y = np.linspace(-2, 3, 30)
    engine = engine_for(
        "m ~ dnorm(0, 1)  for (i in 1:30) { z[i] ~ dbern(0.3)  y[i] ~ dnorm(m * z[i], 1) }", y=y
    )
    landscape = surveyor_of(start(engine)).landscape
    state = np.where(landscape.discrete, np.arange(31) % 2, 1.5)
    classes = Classes(landscape, np.flatnonzero(landscape.discrete))
    exact = norm.logpdf(1.5) + np.log(0.7 * norm.pdf(y) + 0.3 * norm.pdf(y, 1.5)).sum()
    assert landscape.log_density(state) - classes.log_probability(
        landscape, state
    ) == pytest.approx(exact)


SQUARE = "x ~ dnorm(m, 0.25)  y ~ dnorm(x * x, 100)  size <- abs(x)"


@pytest.mark.parametrize("seed", range(3))
def test_a_rival_mode_is_named_with_its_share(seed):
    chain = start(engine_for(SQUARE, m=1.75, y=9), seed)
    (notice,) = chain.notices
    assert "separate modes that differ in x" in notice.message and chain.values()["x"] > 0
    share = 1 / (1 + norm.pdf(3, 1.75, 2) / norm.pdf(-3, 1.75, 2))
    said = float(notice.notes[1].split("roughly ")[1].split("%")[0]) / 100
    assert "x = -" in notice.notes[1] and abs(np.log(said / share)) < 0.8


def test_a_mode_with_next_to_no_mass_gets_no_warning():
    assert not start(engine_for(SQUARE, m=6, y=9)).notices


@pytest.mark.parametrize(("monitor", "warns"), [("x", True), ("size", False)])
def test_a_mirror_image_out_of_reach_gets_a_warning_only_where_it_shows(
    monitor, warns, monkeypatch
):
    monkeypatch.setattr(tuning, "JUMP_MOST", 0)
    monkeypatch.setattr(tuning, "LADDER_COSTLIEST_SWEEP", 0)
    model = compile_model(text=f"model {{ {SQUARE} }}", data={"m": 0, "y": 9})
    with warnings.catch_warnings(action="ignore"):
        run = model.sample(monitor)
    assert any("separate modes" in notice.message for notice in run.warnings) == warns


def test_relabellings_get_no_warning():
    engine = engine_for(
        """for (k in 1:2) { m[k] ~ dnorm(0, 0.01) }  p ~ dbeta(1, 1)
           for (i in 1:40) { z[i] ~ dbern(p)  y[i] ~ dnorm(m[z[i] + 1], 1) }""",
        y=np.r_[np.linspace(-6, -3, 30), np.linspace(4, 6, 10)],
    )
    chains = [start(engine, seed) for seed in range(4)]
    assert not any(chain.notices or chain.mirror for chain in chains)


@pytest.mark.parametrize(("differing", "is_local"), [(2, True), (20, False)])
def test_a_few_latent_states_of_many_do_not_part_modes(differing, is_local):
    engine = engine_for(
        """z[1] ~ dbern(0.5)  for (i in 2:60) { z[i] ~ dbern(0.1 + 0.8 * z[i - 1]) }
           for (i in 1:60) { y[i] ~ dnorm(z[i], 1) }""",
        y=np.zeros(60),
    )
    surveyor, states = surveyor_of(start(engine)), np.zeros((2, 30, 60))
    states[1, :, :differing] = 1
    with np.errstate(all="ignore"):
        basins = [surveyor.basin(some) for some in states]
    assert surveyor.are_parted(*basins) and surveyor.differ_locally(*basins) == is_local


def test_either_of_two_equal_covariates_makes_a_mode():
    draws = np.random.default_rng(0)
    x = draws.normal(size=(60, 30))
    x[:, 1] = x[:, 0]
    engine = engine_for(
        """for (j in 1:30) { g[j] ~ dbern(0.1) }
           for (i in 1:60) { y[i] ~ dnorm(3 * inprod(g[], x[i, ]), 4) }""",
        x=x,
        y=3 * x[:, 0] + 0.5 * draws.normal(size=60),
    )
    for seed in range(3):
        (notice,) = start(engine, seed).notices
        assert "separate modes that differ in g[1]" in notice.message


def test_initial_values_in_a_minor_mode_are_kept_with_a_warning():
    chain = start(engine_for(SQUARE, m=8, y=9), x=-3.0)
    (notice,) = chain.notices
    assert chain.values()["x"] == -3 and "minor mode of x" in notice.message
    assert not start(engine_for(SQUARE, m=8, y=9), x=1.0).notices


def test_the_nodes_without_initial_values_are_still_searched():
    body, data, is_right = TRAPS["a frequency, an amplitude and a phase"]
    chain = start(engine_for(body, **data), tau=2.5)
    assert chain.values()["tau"] == 2.5
    chain.advance(100)
    assert is_right(chain.values())


def test_further_chains_stay_dispersed():
    engine = engine_for(SQUARE, m=0.5, y=9)
    chains = [start_chain(engine, {}, np.random.SeedSequence(n), n) for n in range(1, 13)]
    assert np.ptp([abs(chain.values()["x"]) for chain in chains]) > 1
    for chain in chains:
        chain.advance(50)
    assert {np.sign(chain.values()["x"]).item() for chain in chains} == {-1, 1}


@pytest.fixture
def sweeps(monkeypatch):
    """The length of every batch that any chain or scout makes."""
    counts, advance = [], Chain.advance

    def counted(chain, count, *args):
        counts.append(count)
        return advance(chain, count, *args)

    monkeypatch.setattr(Chain, "advance", counted)
    return counts


@pytest.mark.parametrize(
    "body",
    [
        """a ~ dnorm(0, 0.1)  b ~ dnorm(0, 0.1)
           for (i in 1:3) { y[i] ~ dbern(ilogit(a + b * i)) }""",
        "p ~ dbeta(0.5, 0.5)  for (i in 1:3) { y[i] ~ dbern(p) }",
    ],
)
def test_there_is_no_search_where_it_cannot_help(body, sweeps):
    start(engine_for(body, y=[0, 1, 1]))
    assert not sweeps


def test_a_model_with_one_basin_is_searched_briefly_and_starts_as_it_would_have(
    sweeps, monkeypatch
):
    body = "m ~ dnorm(0, 0.01)  s ~ dunif(0, 9)  for (i in 1:9) { y[i] ~ dnorm(m, 1 / (s * s)) }"
    engine = engine_for(body, y=np.linspace(-1, 2, 9))
    searched = sample(engine, ["m"], 5, burnin=0)
    assert 0 < sum(sweeps) < 500
    monkeypatch.setattr(tuning, "SEARCH_COSTLIEST_SWEEP", 0)
    engine = engine_for(body, y=np.linspace(-1, 2, 9))
    np.testing.assert_array_equal(searched, sample(engine, ["m"], 5, burnin=0))


def test_the_search_of_a_rugged_posterior_is_bounded(sweeps):
    start(engine_for(WAVE, **WAVE_DATA))
    assert sum(sweeps) <= 2000 + 4 * 280  # to explore, and to weigh four basins


def test_nodes_that_bound_each_other_start_spread_over_their_range(monkeypatch):
    monkeypatch.setattr(tuning, "SEARCH_COSTLIEST_SWEEP", 0)
    body = """x[1] ~ dunif(0, x[2])  x[14] ~ dunif(x[13], 1500)
              for (k in 2:13) { x[k] ~ dunif(x[k - 1], x[k + 1]) }"""
    engine = engine_for(body, dialect="winbugs")
    # The mean of the lowest of 14 uniform numbers is a fifteenth of their range.
    assert np.median([start(engine, seed).values()["x"][0] for seed in range(9)]) > 20


def test_effects_inside_moving_bounds_leave_a_basins_mass_steady():
    body = """for (i in 1:24) { z[i] ~ dbern(0.4)  u[i] ~ dunif(-1, 2 * z[i])
                                y[i] ~ dnorm(m + u[i], 2) }
              m ~ dnorm(0, 1)"""
    engine = engine_for(body, y=np.linspace(-1.5, 2, 24))
    chain = start(engine)
    surveyor = surveyor_of(chain)
    states = np.empty((400, surveyor.landscape.size))
    chain.advance(200)
    chain.advance(400, engine.state_recorder, states)
    assert np.std([surveyor.basin(some).log_mass for some in np.split(states, 20)]) < 6


def test_a_basin_weighs_the_same_whichever_share_of_a_simplex_is_near_1():
    engine = engine_for(
        "p[1:2] ~ ddirch(a[])  y ~ dnorm(abs(p[1] - p[2]), 100)", a=[0.02, 0.02], y=1
    )
    surveyor = surveyor_of(start(engine))
    small = np.exp(-10 - np.random.default_rng(2).exponential(20, 60))
    states = np.column_stack([small, 1 - small])
    masses = [surveyor.basin(each).log_mass for each in (states, states[:, ::-1])]
    assert masses[0] == pytest.approx(masses[1], abs=1e-3)


def test_a_periodic_model_is_tempered_though_the_search_finds_no_rival():
    run = compile_model(text=f"model {{ {WAVE} }}", data=WAVE_DATA).sample("w", iterations=1000)
    assert run.round_trips is not None and not run.warnings
    assert run.draws("w").mean() == pytest.approx(5.3, abs=0.03)


def test_other_hops_leave_effort_for_the_peaks_of_a_periodic_axis(monkeypatch):
    monkeypatch.setattr(tuning, "SEARCH_BUDGET", 0)
    engine = engine_for(
        """w ~ dnorm(3, 0.1) T(0, )  y ~ dnorm(sin(w + w * w / 20), 100)
           for (k in 1:8) { a[k] ~ dnorm(1, 1)  b[k] ~ dnorm(1, 1)
             z[k] ~ dnorm(a[k] * b[k], 0.1) }""",
        y=0.97,
        z=np.zeros(8),
    )
    for seed in range(10):
        assert "separate modes that differ in w" in start(engine, seed).notices[0].message


def test_jumps_are_fitted_beside_summed_counts_and_sampled_classes():
    text = f"""model {{ {SQUARE}  n ~ dpois(r)  r ~ dlnorm(1, 4)  seen ~ dbin(0.5, n)
        c ~ dbern(0.5)  s ~ dunif(0, 2)
        for (j in 1:6) {{ u[j] ~ dnorm(0, (1 + c) / (s * s))  k[j] ~ dpois(exp(u[j])) }} }}"""
    run = compile_model(text=text, data={"m": 0, "y": 9, "seen": 2, "k": np.arange(6)}).sample("x")
    assert run.chains[0].engine.plan.watches
    assert (run.draws("x") > 0).mean() == pytest.approx(0.5, abs=0.1)


def test_a_model_with_a_solver_gets_the_effort_of_a_rugged_one(monkeypatch):
    monkeypatch.setattr(tuning, "SEARCH_BUDGET", 0)
    body = """k ~ dlnorm(0, 1)  D(C[1], t) <- -k * C[1]  y ~ dnorm(s[1, 1], 100)
              s[1:1, 1:1] <- ode(first[], times[], D(C[1:1], t), 0, 1.0E-5)"""
    effort = engine_for(body, dialect="winbugs", first=[1], times=[1], y=0.4).terrain.effort
    assert effort.usual == effort.rugged > tuning.SEARCH_LEAST_SWEEPS


BELOW = "held <- cut(w)  b ~ dnorm(held, 1)  z ~ dpois(exp(b / 9))"


def test_the_nodes_above_a_cut_start_in_their_heaviest_basin():
    engine = engine_for(f"{WAVE}  {BELOW}", dialect="winbugs", z=2, **WAVE_DATA)
    for seed in range(3):
        chain = start(engine, seed)
        chain.advance(50)
        assert abs(chain.values()["w"] - 5.3) < 0.03


def test_rival_modes_above_a_cut_get_a_warning():
    text = f"model {{ w ~ dnorm(0.5, 0.25)  y ~ dnorm(w * w, 100)  {BELOW} }}"
    with warnings.catch_warnings(action="ignore"):
        run = compile_model(text=text, data={"y": 9, "z": 2}).sample("w", iterations=200)
    (warning,) = (w for w in run.warnings if "separate modes that differ in w" in w.message)
    assert "tempered" not in warning.hint
