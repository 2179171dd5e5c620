"""Geweke's test: updating the unknowns and redrawing the data must keep their joint law."""

import numpy as np
import pytest
from sampling.chains import LIMIT, SAMPLERS, assert_alike, discrepancy, joint_samples, samplers_of
from sampling.joint_models import CASES

from bugs_cli.jit import ops
from bugs_cli.jit.ir.programs import Call
from bugs_cli.library.distributions.continuous import Normal
from bugs_cli.library.standard import STANDARD
from bugs_cli.posterior.transforms import unconstrain
from bugs_cli.posterior.transforms.scalar import from_line
from bugs_cli.sampling.samplers import real_line


@pytest.mark.parametrize(
    ("name", "sampler"), [(name, sampler) for name in CASES for sampler in CASES[name].plans]
)
def test_samplers_keep_the_joint_distribution(name, sampler):
    body, data, plans, count = CASES[name]
    engine, chained, independent = joint_samples(body, sampler, count, **data)
    for variable, expected in plans[sampler].items():
        assert expected in samplers_of(engine, variable), variable
    assert_alike(chained, independent)


@pytest.mark.parametrize(("values", "looped"), [(3, False), (30, True)])
def test_enumeration_is_unrolled_for_few_values_and_looped_for_more(values, looped):
    body = f"for (i in 1:2) {{ z[i] ~ dcat(w[])  y[i] ~ dnorm(z[i] / {values}, 9) }}"
    engine, chained, independent = joint_samples(body, "gibbs", w=np.arange(values) + 1.0)
    (update,) = engine.plan.updates
    assert update.method == "enumeration"
    assert any(isinstance(step, Call) for step in update.steps) == looped
    assert_alike(chained, independent)


def proper_distributions():
    named = (
        d for name in STANDARD.distribution_names() for d in STANDARD.distributions_named(name)
    )
    return [d for d in dict.fromkeys(named) if d.proper and "pred" not in d.names[0]]


def between_parent_and_child(distribution):
    """A model in which the distribution is both the likelihood of a and the prior of x."""
    example = [np.asarray(value, float) for value in distribution.examples[0]]
    data = {f"p{k}": value for k, value in enumerate(example)}
    arguments, sizes = [], {}
    for (name, value), param in zip(data.items(), distribution.params, strict=True):
        arguments.append(f"{name}[{',' * (value.ndim - 1)}]" if value.ndim else name)
        sizes.update(zip(param.axes, value.shape, strict=True))
    body = f"a ~ dunif({0.7 if len(distribution.axes) == 2 else 0.4}, 1)\n"
    free = [
        k
        for k, param in enumerate(distribution.params)
        if not (param.fixed or param.domain.whole) and len(param.axes) < 2
    ]
    for k in [k for k in free if example[k].flat[0]][:1]:
        if example[k].ndim:
            body += f"q[1] <- a * p{k}[1]  for (j in 2:{len(example[k])}) {{ q[j] <- p{k}[j] }}\n"
        arguments[k] = "q[]" if example[k].ndim else f"a * p{k}"
    ranges = ", ".join(f"1:{sizes[axis]}" for axis in distribution.axes)
    node, first = (f"x[{ranges}]", f"x[{'1, ' * (len(distribution.axes) - 1)}1]")
    node, first = (node, first) if ranges else ("x", "x")
    body += f"{node} ~ {distribution.names[0]}({', '.join(arguments)})\n"
    return body + f"y ~ dnorm({first} / sqrt(4 + {first} * {first}), 4)", data


@pytest.mark.parametrize(
    ("distribution", "sampler"),
    [(d, SAMPLERS[k % len(SAMPLERS)]) for k, d in enumerate(proper_distributions())],
    ids=lambda value: value if isinstance(value, str) else value.names[0],
)
def test_every_distribution_serves_as_prior_and_as_likelihood(distribution, sampler):
    body, data = between_parent_and_child(distribution)
    dialect = distribution.dialects[-1] if distribution.dialects else None
    count = 30_000 if sampler == "metropolis" else 10_000
    assert_alike(*joint_samples(body, sampler, count, dialect=dialect, **data)[1:])


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_slightly_wrong_density_is_caught(sampler, monkeypatch):
    right = Normal.log_density

    def wrong(self, x, mu, tau):
        return right(self, x, mu, tau) + 0.05 * ops.log(tau)

    monkeypatch.setattr(Normal, "log_density", wrong)
    body = "t ~ dgamma(2, 3)  for (i in 1:3) { y[i] ~ dnorm(0, t) }"
    assert discrepancy(*joint_samples(body, sampler, 60_000)[1:])[0] > LIMIT


@pytest.mark.parametrize(("sampler", "module"), [("gibbs", real_line), ("nuts", unconstrain)])
def test_a_missing_jacobian_is_caught(sampler, module, monkeypatch):
    monkeypatch.setattr(module, "from_line", lambda *a, **k: (from_line(*a, **k)[0], 0.0))
    body = "s ~ dgamma(4, 2)  y ~ dt(s, 1, 4)"
    assert discrepancy(*joint_samples(body, sampler)[1:])[0] > LIMIT
