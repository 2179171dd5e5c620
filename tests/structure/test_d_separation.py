import re
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from small_graphs import build

from bugs_cli.errors import BugsError
from bugs_cli.language.parser import parse_reference
from bugs_cli.structure.d_separation import Network


def trail(network, first, second, given=""):
    cells = (network.cells(map(parse_reference, text.split())) for text in (first, second, given))
    return network.trail(*cells)


def random_model(rng, logical_share):
    """A linear Gaussian model of nine nodes, some observed, with each as a mix of the noises."""
    dag, lines, mixes = nx.DiGraph(), [], np.zeros((9, 9))
    values = np.where(rng.random(9) < 0.3, 1.5, np.nan)
    for k in range(9):
        weights = rng.uniform(0.5, 2, k).round(3) * (rng.random(k) < 0.3)
        logical = weights.any() and rng.random() < logical_share
        mean = " + ".join(["0", *(f"{w} * x[{j + 1}]" for j, w in enumerate(weights) if w)])
        lines.append(f"x[{k + 1}] " + (f"<- {mean}" if logical else f"~ dnorm({mean}, 1)"))
        dag.add_node(k, logical=logical)
        dag.add_edges_from((j, k) for j in np.flatnonzero(weights).tolist())
        mixes[k] = weights @ mixes[:k] + np.eye(9)[k] * (not logical)
        values[k] = np.nan if logical else values[k]
    return Network(build("\n".join(lines), x=values)), dag, mixes


@pytest.mark.parametrize("logical_share", [0, 0.4])
def test_answers_agree_with_networkx_and_with_covariances(logical_share):
    rng, answers = np.random.default_rng(6), []
    for _ in range(15):
        network, dag, mixes = random_model(rng, logical_share)
        for _ in range(20):
            a, b, *given = rng.permutation(9)[: rng.integers(2, 6)].tolist()
            names = (" ".join(f"x[{k + 1}]" for k in part) for part in ([a], [b], given))
            found, known = trail(network, *names), set(given)
            for k in dag:
                if dag.nodes[k]["logical"] and set(dag.predecessors(k)) <= known:
                    known.add(k)
            answers.append(bool(known & {a, b}) or nx.is_d_separator(dag, {a}, {b}, known))
            assert (found is None) == answers[-1]
            if found is None:
                left = mixes - mixes @ np.linalg.pinv(mixes[given]) @ mixes[given]
                assert left[a] @ left[b] == pytest.approx(0, abs=1e-6)
            else:
                assert_active(found, dag, (a, b), known)
    assert 0.2 < np.mean(answers) < 0.8


def assert_active(found, dag, ends, known):
    nodes = [int(k) - 1 for k in re.findall(r"\d+", found)]
    arrows = found.split()[1::2]
    assert (nodes[0], nodes[-1]) == ends
    for (a, b), arrow in zip(pairwise(nodes), arrows, strict=True):
        assert dag.has_edge(*((a, b) if arrow == "->" else (b, a)))
    for node, turn in zip(nodes[1:-1], pairwise(arrows), strict=True):
        if turn == ("->", "<-"):
            assert known & {node, *nx.descendants(dag, node)}
        else:
            assert node not in known


VECTOR = "v[1:2] ~ dmnorm(m[], P[, ])  m[1] ~ dexp(1)  m[2] ~ dexp(1)  "
LONG = "for (i in 1:40) { u[i] ~ dexp(1) }  a ~ dexp(sum(u[]))  b ~ dexp(sum(u[]))  "
TRICK = "z <- log(c)  z ~ dnorm(a, b)  a ~ dexp(1)  b ~ dexp(1)"


@pytest.mark.parametrize(
    ("body", "question", "expected"),
    [
        (VECTOR, ("m[1]", "v[2]", "v[1]"), "m[1] -> v[2]"),
        (VECTOR, ("v[1]", "v[2]", "m"), "v[1] <- v[1:2] -> v[2]"),
        (VECTOR, ("m[1]", "m[2]", "v[2]"), "m[1] -> v[2] <- m[2]"),
        (VECTOR, ("m[1]", "m[2]"), None),
        (LONG, ("a", "b"), "a <- u[1] -> b"),
        (LONG, ("a", "b", "u"), None),
        (LONG, ("u[1]", "u[2]", "b"), "u[1] -> b <- u[2]"),
        (LONG + "s[1:40] <- sort(u[])", ("u[1]", "s[2]", "s[1]"), "u[1] -> s[2]"),
        (TRICK, ("a", "b"), None),
        (TRICK, ("a", "b", "z"), "a -> z <- b"),
        (TRICK, ("a", "c"), "a -> z -> c"),
        (TRICK, ("a", "b", "c"), "a -> z <- b"),
        (TRICK, ("a", "z", "c"), None),
        ("t ~ dweib(a, b) C(c, )  a ~ dexp(1)  b ~ dexp(1)", ("a", "b"), "a -> t <- b"),
        ("c ~ dsum(a, b)  a ~ dpois(1)  b ~ dpois(1)", ("a", "b"), None),
        ("c ~ dsum(a, b)  a ~ dpois(1)  b ~ dpois(1)", ("a", "b", "c"), "a -> c <- b"),
        (LONG + "c ~ dcat(P[1, ])  y ~ dexp(u[c])", ("u[1]", "y"), "u[1] -> y"),
    ],
)
def test_vectors_sums_and_data(body, question, expected):
    assert trail(Network(build(body, P=np.eye(2) + 0.1, c=2)), *question) == expected


def test_data_that_shape_the_model_stay_given():
    body = "n ~ dpois(a * b)  for (i in 1:n) { y[i] ~ dexp(a) }  a ~ dexp(1)  b ~ dexp(1)"
    network = Network(build(body, n=2, y=[1, 2]))
    assert network.kept == ["n"]
    assert trail(network, "a", "b") == "a -> n <- b"
    assert trail(network, "y[1]", "y[2]") == "y[1] <- a -> y[2]"
    assert trail(network, "a", "n") is None


def test_a_cycle_is_refused():
    with pytest.raises(BugsError, match="on a cycle"):
        Network(build("a ~ dunif(0, b)  b ~ dunif(a, 1)", "winbugs"))
