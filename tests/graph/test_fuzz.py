"""Any model is either refused with a message, or gives a graph that all later stages can use."""

import contextlib
import random
import re

import numpy as np
import pytest
from small_graphs import State, build

from bugs_cli.errors import BugsError
from bugs_cli.graph.forward_draws import can_draw, drawn
from bugs_cli.graph.terms import terms_of
from bugs_cli.jit.ops import TracedDraws
from bugs_cli.library.functions import special_forms
from bugs_cli.library.standard import STANDARD

DATA = {
    "N": 3,
    "c": 0.5,
    "w": [0.2, 0.3, 0.5],
    "g": [2, 1, 3],
    "y": [1, np.nan, 0],
    "A": np.eye(3) + 0.1,
}
UNKNOWNS = "m ~ dgamma(2, 2)  k ~ dcat(w[])  for (n in 1:3) { u[n] ~ dbeta(2, 2) }\n"
UNKNOWNS += "for (n in 1:0) { none[n] ~ dexp(1) }\n"
SCALARS = ["m", "k", "c", "N", "1", "2", "0.5", "u[2]", "u[k]", "w[k]", "A[k, 2]"]
IN_A_LOOP = ["i", "u[i]", "w[i]", "g[i]", "u[g[i]]", "A[i, k]", "sum(u[1:i])"]
ARRAYS = {1: ["w[]", "u[]", "g[]", "A[k, ]", "A[, 1]", "u[1:3]"], 2: ["A[, ]", "(A[, ] * m)"]}
ODD = ["0", "-1", "1.0E300", "(0 / 0)", "(1 / 0)", "y[2]", "y[]", "u[2:1]", "u[1:1]", "(3:2)", "a"]
ODD += ["u[g[]]", "A[k, k]", "u[u[]]", "A[g[], 1:2]", "b[]", "(1:k)", "F(x)", "A[1:2, ]", "u[m]"]
ODD += ["none[]", "none", "none[k]", "(m + (3:2))"]
SOUND = [
    """for (i in 1:N) { y[i] ~ dbern(p[i])  logit(p[i]) <- m + u[g[i]] * (w[i] - mean(w[])) }
       s[1] <- m  for (t in 2:N) { s[t] <- s[t - 1] * c + sum(u[1:t]) }""",
    """v[1:3] ~ dmnorm(w[], P[, ])  P[1:3, 1:3] ~ dwish(A[, ], 4)  S[1:3, 1:3] <- inverse(P[, ])
       q[1:3] ~ ddirch(w[])  for (i in 1:N) { z[i] ~ dcat(q[])
         y[i] ~ dnorm(v[z[i]], m) T(0, ) }""",
    """for (i in 1:N) { y[i] ~ dinterval(t[i], w[i])  t[i] ~ dweib(m, u[i]) }
       N ~ dsum(k, j)  j ~ dpois(c)  c ~ dround(m, 1)""",
    """s[1:3, 1:2] <- ode(u[1:2], w[], D(C[1:2], t), 0, 0.1)  r <- cut(m) * t
       for (j in 1:2) { D(C[j], t) <- r * u[j] - C[3 - j] }
       for (i in 1:N) { a[i] <- integral(F(x[i]), 0, w[i], 0.1)
         F(x[i]) <- density(u[i], x[i]) }""",
    """for (i in 1:N) { y[i] ~ dnorm(e[i], m) I(0, )  e[i] <- u[k] + i  h[i] <- hrf(y[i], c)
         r[i] <- replicate.prior(y[i])  P[i] ~ spatial.unipred(m, i, c, S[]) }
       S[1:3] ~ spatial.exp(u[], w[], g[], m, c, 1)""",
]


def expression(rng, depth, rank, looped):
    if rng.random() < 0.06:
        return rng.choice(ODD)
    if rank is None or rng.random() < 0.04:
        rank = rng.randrange(3)
    if not depth or rng.random() < 0.5:
        return rng.choice(ARRAYS[rank] if rank else SCALARS + IN_A_LOOP * looped)
    if rng.random() < 0.3:
        left, right = (expression(rng, depth - 1, r, looped) for r in (rank, rng.choice([0, rank])))
        return f"({left} {rng.choice(['+', '-', '*', '/', '^', '<', '&&', '%*%'])} {right})"
    name = rng.choice(FUNCTIONS)
    known = STANDARD.functions_named(name)
    ranks = rng.choice(known).axes if known else [0] * len(special_forms.ARGUMENTS[name])
    return f"{name}({', '.join(expression(rng, depth - 1, r, looped) for r in ranks)})"


NAMES = [name for name in STANDARD.function_names() if name[0].isalpha()]
FUNCTIONS = [
    *NAMES,
    *special_forms.ARGUMENTS,
    *[name for name in NAMES if name[0] not in "dpql"] * 4,
]


def statement(rng, name):
    looped = rng.random() < 0.5
    if rng.random() < 0.5:
        rank = rng.choice([0, 0, 0, 1, 2])
        right = f"<- {expression(rng, 3, rank, looped)}"
    else:
        law = rng.choice(STANDARD.distributions_named(rng.choice(STANDARD.distribution_names())))
        arguments = ", ".join(expression(rng, 1, len(p.axes), looped) for p in law.params)
        rank, right = len(law.axes), f"~ {law.names[0]}({arguments})"
        if rng.random() < 0.25:
            ends = (expression(rng, 0, rank, looped) * rng.randrange(2) for _ in range(2))
            right += f" {rng.choice('TIC')}({', '.join(ends)})"
    indices = ["i"] * looped + [rng.choice(["1:3", "1:3", ""])] * rank
    left = f"{name}[{', '.join(indices)}]" if indices and rng.random() < 0.95 else name
    return f"for (i in 1:N) {{ {left} {right} }}" if looped else f"{left} {right}"


def generated(rng):
    return "\n".join(statement(rng, name) for name in rng.sample("aby", rng.choice([1, 1, 2])))


def mutated(rng):
    tokens = re.findall(r"[\w.]+|<-|\S", rng.choice(SOUND))
    for _ in range(rng.choice([1, 1, 2])):
        words = [k for k, token in enumerate(tokens) if token[:1].isalnum()]
        place = rng.choice(words)
        choices = [tokens[rng.choice(words)], rng.choice(ODD), rng.choice(SCALARS), "", "1:2"]
        tokens[place] = rng.choice([*choices, f"{tokens[place]} + 1"])
    return " ".join(tokens)


def survives(body, dialect=None):
    """Whether the model builds."""
    with contextlib.suppress(BugsError):
        graph = build(UNKNOWNS + body, dialect, **DATA)
        graph.intervals(graph.rolled)
        for plate in graph.plates:
            terms_of(graph.arena, plate)
            if not plate.observed and can_draw(plate):
                drawn(plate, TracedDraws(graph.arena, 0))
        graph.likelihood_terms()
        if "ode" not in body and "integral" not in body:  # slow unless compiled
            State(graph, native=False, m=1.5, k=2, u=0.4)
        return True
    return False


@pytest.mark.parametrize("body", SOUND, ids=range(len(SOUND)))
def test_the_models_to_be_mutated_are_sound(body):
    assert survives(body, "winbugs")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("make", [generated, mutated])
def test_no_model_gives_a_traceback(make):
    rng = random.Random(1)
    built = [survives(make(rng), rng.choice(["winbugs", "jags"])) for _ in range(200)]
    assert 10 < sum(built) < 190
