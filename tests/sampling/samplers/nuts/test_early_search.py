"""The first iterations of NUTS, from a start where the gradient is no guide."""

from sampling.chains import assert_means, engine_for, sample
from sampling.efficiency import lone_chain
from scipy import special


def test_nuts_leaves_an_absurd_start():
    engine = engine_for("a ~ dnorm(0, 1.0E-6)  y ~ dpois(exp(a))", "nuts", y=50)
    assert_means(sample(engine, ["a"], a=200), special.digamma(50), 1e-4)


def test_a_steep_start_is_left_in_a_few_sweeps():
    chain, _ = lone_chain("a ~ dnorm(0, 1.0E-6)  y ~ dpois(exp(a))", "nuts", {"a": 200}, y=50)
    chain.advance(2)
    assert chain.values()["a"] < 10


def test_a_plateau_is_left_in_a_few_sweeps():
    body = "a ~ dnorm(0, 1.0E-6)  y ~ dnorm(exp(-a * a), 100)"
    chains = [lone_chain(body, "nuts", {"a": 8}, seed, y=1)[0] for seed in range(10)]
    for chain in chains:
        chain.advance(10)
    assert sum(abs(chain.values()["a"]) < 1 for chain in chains) >= 8
