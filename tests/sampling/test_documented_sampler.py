"""The sampler that docs/architecture.md shows can be added as that page says."""

import re
from importlib import import_module

from sampling.chains import assert_alike, joint_samples, samplers_of
from shell import ROOT

from bugs_cli.sampling.strategies import STRATEGIES


def test_the_documented_sampler_keeps_the_joint_distribution(tmp_path, monkeypatch):
    page = (ROOT / "docs/architecture.md").read_text()
    (tmp_path / "block_walk.py").write_text(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0])
    monkeypatch.syspath_prepend(tmp_path)
    samplers = [import_module("block_walk").block_walk, *STRATEGIES["auto"].samplers]
    monkeypatch.setitem(STRATEGIES, "auto", STRATEGIES["auto"]._replace(samplers=samplers))
    body = "for (k in 1:2) { b[k] ~ dt(0, 1, 5) }  y ~ dbern(ilogit(b[1] - 2 * b[2]))"
    engine, chained, independent = joint_samples(body, "auto")
    assert samplers_of(engine, "b") == {"block walk"}
    assert_alike(chained, independent)
