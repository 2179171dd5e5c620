"""A model that is built again in one process, as in a simulation study."""

import numpy as np
import pytest

from bugs_cli import compile_model
from bugs_cli.jit.codegen import kernel_ir
from bugs_cli.language.parser import read_model

TEXT = """model {
  for (i in 1:6) { y[i] ~ dbin(ilogit(a + b * x[i] + u[i]), n)  u[i] ~ dnorm(0, tau) }
  a ~ dnorm(0, prior)  b ~ dnorm(0, 1)  tau ~ dgamma(4, 1)
}"""
FIRST = {"x": np.arange(6.0) / 3, "y": np.arange(6), "n": 9, "prior": 0.3}


def draws(data):
    run = compile_model(text=TEXT, data=data).start()
    run.advance(20)
    run.monitor("b")
    run.advance(20)
    return run.draws("b")


@pytest.mark.filterwarnings("ignore::bugs_cli.BugsWarning")
@pytest.mark.parametrize(
    "change", [{"y": np.zeros(6)}, {"x": np.ones(6)}, {"prior": 0.7}, {"n": 12}]
)
def test_what_is_kept_from_an_earlier_build_changes_no_draw(change):
    first, caches = draws(FIRST), (read_model, kernel_ir._remembered)
    hits = [cache.cache_info().hits for cache in caches]
    again = draws(FIRST | change)
    for cache, before in zip(caches, hits, strict=True):
        assert cache.cache_info().hits > before
        cache.cache_clear()
    assert np.array_equal(again, draws(FIRST | change))
    assert not np.array_equal(again, first)
