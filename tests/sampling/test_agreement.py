"""The planner's joint updates must give the same posterior as updates of one node at a time."""

import pytest
from sampling.chains import assert_alike, engine_for, sample
from sampling.random_models import random_model

MOST_COMPARED = 30


def both_samples(seed, count=20_000):
    body, data = random_model(seed)
    engines = [engine_for(body, sampler, **data) for sampler in ("auto", "gibbs")]
    unknowns = engines[0].graph.unobserved()
    names = ["deviance", *sorted(unknowns, key=lambda name: len(unknowns[name].cells))]
    return [sample(engine, names, count, seed)[:, :MOST_COMPARED] for engine in engines]


@pytest.mark.parametrize("seed", range(10))
def test_auto_agrees_with_gibbs(seed):
    assert_alike(*both_samples(seed))
