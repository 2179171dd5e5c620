"""Conditions on parameters hold whichever of them are unknown, over the whole library."""

import numpy as np
import pytest
from shell import pybugs
from small_graphs import State, build, refusal

from bugs_cli import compile_model
from bugs_cli.errors import BugsError
from bugs_cli.graph.forward_draws import can_draw, drawn
from bugs_cli.graph.terms import terms_of
from bugs_cli.jit import ops
from bugs_cli.jit.interpreter import values_of
from bugs_cli.jit.traced import node_of
from bugs_cli.library.standard import STANDARD

EVERY = list(
    dict.fromkeys(
        found
        for name in STANDARD.distribution_names()
        for found in STANDARD.distributions_named(name)
        if found.params
    )
)


def spoilt(found, rule):
    """Parameters in their domains that break the rule, by a seeded search near the example."""
    rng = np.random.default_rng(1)
    for _ in range(3000):
        params = [np.array(param, float) for param in found.examples[0]]
        k = rng.integers(len(params))
        if found.params[k].name in ("adj", "num", "weights", "C", "M"):
            continue
        if rng.random() < 0.2:
            params[k] = rng.choice([0, -1]) * params[k]
        elif rng.random() < 0.2:  # make the first two elements of every vector alike
            params = [np.append(p[1], p[1:]) if p.ndim == 1 and len(p) > 1 else p for p in params]
            if "adj" in (param.name for param in found.params):
                continue
        else:
            params[k].flat[rng.integers(params[k].size)] = rng.choice([-7, 1, 2, 30])
        inside = all(
            (value > p.domain.lower if p.domain.open_below else value >= p.domain.lower).all()
            and (value <= p.domain.upper).all()
            for p, value in zip(found.params, params, strict=True)
        )
        rows = [param[None] for param in params]
        if inside and not np.all(rule.holds(*rows)):
            earlier = found.rules[: found.rules.index(rule)]
            if all(np.all(other.holds(*rows)) for other in earlier):
                return params
    raise AssertionError(f"nothing breaks: {rule.words}")


def model_of(found, params, unknown):
    """A node of the distribution, whose `unknown` parameter is its given value times a node."""
    data = {f"given{k}": param for k, param in enumerate(params)}
    names, lines = list(data), ["one ~ dunif(1, 1.000000001)"]
    if found.params[unknown].domain.whole:
        lines = ["one ~ dcat(c(1, 0))"]
    names[unknown] = "moving"
    lines.append(f"moving <- one * given{unknown}")
    example = [np.array(param, float)[None] for param in found.examples[0]]
    shape = np.shape(found.typical(*example)[0])[1:] if found.axes else ()
    index = f"[{', '.join(f'1:{size}' for size in shape)}]" if shape else ""
    lines.append(f"x{index} ~ {found.names[0]}({', '.join(names)})")
    return "\n".join(lines), data


def dialect_of(found):
    return (found.dialects or ("jags",))[-1]


@pytest.mark.parametrize(
    ("found", "rule"),
    [
        pytest.param(found, rule, id=f"{found.names[0]}: {rule.words}")
        for found in EVERY
        for rule in found.rules
        if dialect_of(found) == "jags" and not found.names[0].startswith("spatial.pred")
    ],
)
def test_a_broken_rule_never_passes_for_an_unknown_parameter(found, rule):
    params = spoilt(found, rule)
    for unknown in (k for k, param in enumerate(found.params) if not param.fixed):
        body, data = model_of(found, params, unknown)
        try:
            graph = build(body, "jags", **data)
        except BugsError as error:
            assert rule.words in str(error)
            continue
        if rule.broken == "error":
            with pytest.raises(BugsError, match=rule.words):
                graph.arena.check_alarms(State(graph, native=False, one=1).memory)
        else:
            assert not np.isfinite(log_density(graph, found)), found.params[unknown].name


def log_density(graph, found):
    """Of x, at the value that is typical under the example's parameters."""
    (plate,) = (plate for plate in graph.plates if plate.variable.name == "x")
    values = [term.kernel.value for term in terms_of(graph.arena, plate)]
    x = found.typical(*(np.array(param, float)[None] for param in found.examples[0]))[0][0]
    memory = State(graph, native=False, one=1, x=x).memory
    return sum(value.sum() for value in values_of(values, memory))


@pytest.mark.parametrize(
    "found",
    [found for found in EVERY if found.has("draw") and dialect_of(found) == "jags"],
    ids=lambda found: found.names[0],
)
def test_nothing_is_drawn_with_a_parameter_outside_its_domain(found):
    for k, param in enumerate(found.params):
        if param.fixed or param.domain.lower == -np.inf:
            continue
        body, data = model_of(found, found.examples[0], k)
        graph = build(body, "jags", **data)
        (plate,) = (plate for plate in graph.plates if plate.variable.name == "x")
        if can_draw(plate):
            with np.errstate(all="ignore"):
                value = drawn(plate, ops.TracedDraws(graph.arena, 0))
            valid, invalid = (State(graph, native=False, one=one).memory for one in (1, -1))
            assert not np.isnan(values_of([node_of(value)], valid)[0]).any()
            assert np.isnan(values_of([node_of(value)], invalid)[0]).all(), param.name


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("x[1:2] ~ dmulti(c(u, 1), 9)", "sum to the number of trials"),
        ("x[1:2] ~ ddirch(c(u, 1))", "sum to 1"),
        ("w[1:2, 1:2] ~ dwish(u * unit, 3)", "be symmetric"),
    ],
)
def test_data_are_checked_under_unknown_parameters(body, words):
    data = {"x": [1, 0], "w": [[2, 1], [0, 2]], "unit": np.eye(2)}
    data["x"] = [0.5, 0.2] if "ddirch" in body else data["x"]
    assert words in refusal(f"{body}  u ~ dexp(1)", "jags", **data).message


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("inverse(w)", "symmetric"),
        ("eigen.vals(w)", "symmetric"),
        ("logdensity.mnorm(c(u, 0), c(0, 0), w)", "symmetric"),
        ("interp.lin(u, c(2, 1), c(u, 1))", "ascending"),
    ],
)
def test_functions_refuse_data_that_break_their_rules(call, words):
    assert words in refusal(f"a <- {call}  u ~ dexp(1)", "jags", w=[[2, 1], [0, 2]]).message


def run(body, **data):
    chains = compile_model(text=f"model {{\n{body}\n}}", data=data).start(seed=1)
    chains.update(300)
    return chains


HALF = "S[1, 1] <- 1  S[2, 2] <- 1  S[1, 2] <- rho  S[2, 1] <- %s  rho ~ dunif(0, 0.9)\n"


@pytest.mark.parametrize(
    "use",
    [
        "y[1:2] ~ dmnorm.vcov(c(0, 0), S[, ])",
        "y[1:2] ~ dmnorm(c(0, 0), inverse(S[, ]))",
        "y[1] ~ dnorm(logdet(S[, ]), 1)",
        "y[1] ~ dnorm(logdensity.mnorm(c(1, 1), c(0, 0), S[, ]), 1)",
        "unseen[1:2] ~ dmt(c(0, 0), S[, ], 4)",
    ],
)
def test_a_matrix_of_unknowns_must_be_symmetric(use):
    with pytest.raises(BugsError, match="must be symmetric") as caught:
        run(HALF % "0" + use, y=[1, 2])
    assert caught.value.notice.span.line == 3
    assert caught.value.notice.notes[0].startswith("S[, ] = (1, 0.")


def test_a_matrix_that_loses_its_symmetry_while_sampling():
    body = HALF % "min(rho, 0.8)" + "y[1:2] ~ dmnorm.vcov(c(0, 0), S[, ])"
    model = compile_model(text=f"model {{ {body} }}", data={"y": [1, 1]}, inits={"rho": 0.5})
    with pytest.raises(BugsError, match="must be symmetric"):
        model.start(seed=1).update(1000)


def test_simulation_from_the_prior_tests_the_rules(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    body = HALF % "0" + "y[1:2] ~ dmnorm.vcov(c(0, 0), S[, ])  other ~ dexp(1)"
    (tmp_path / "m.bug").write_text(f"model {{ {body} }}")
    assert pybugs("simulate m.bug --monitor other").status == 0
    assert pybugs("simulate m.bug --monitor y").status == 1


def test_symmetry_by_construction_is_not_tested_again():
    body = HALF % "S[1, 2]" + "y[1:2] ~ dmnorm(c(0, 0), inverse(S[, ]))"
    model = compile_model(text=f"model {{ {body} }}", data={"y": [1, 1]})
    assert not model.engine.watch.steps


def test_a_table_of_unknowns_must_ascend():
    with pytest.raises(BugsError, match="ascending"):
        run("y ~ dnorm(interp.lin(1, c(0, k, 2), c(0, 1, 0)), 1)  k ~ dunif(3, 4)", y=1)


WAVE = """a <- integral(F(x), 0, 1, 1.0E-6)
          F(x) <- cos(speed * x)
          speed <- 1 + fast * 1.0E7
          fast ~ dbern(0.5)"""


@pytest.mark.parametrize("observed", ["y ~ dnorm(a, 0.1)", ""])
def test_a_solver_that_gives_up_stops_the_run(observed):
    with pytest.raises(BugsError, match="integral cannot compute a") as caught:
        compile_model(text=f"model {{ {WAVE} {observed} }}", data={"y": 1}).sample("a")
    assert caught.value.notice.span.line == 1
    assert caught.value.notice.notes == ("this was at speed = 10000001",)


def test_a_stiff_equation_keeps_its_share_of_the_posterior():
    body = """s <- ode(0, 50, D(C[1:1], t), 0, 1.0E-4)
              D(C[1], t) <- pow(1.0E6, fast) * (2 - C[1])
              fast ~ dbern(0.3)
              y ~ dnorm(s, 100)"""
    fit = compile_model(text=f"model {{ {body} }}", data={"y": 2}).sample("fast")
    assert fit.draws("fast").mean() == pytest.approx(0.3, abs=4 * np.sqrt(0.21 / 1000))
