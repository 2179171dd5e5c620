"""Mutated and generated inputs: each is read, or refused with a BugsError that has a place."""

import random
import re

import pytest

from bugs_cli.errors import BugsError, Source
from bugs_cli.inputs import load
from bugs_cli.language.parser import parse_expression
from bugs_cli.language.syntax import Number

pytestmark = pytest.mark.filterwarnings("error")

MODELS = [
    "model m; const N = 2, K = max(N, 1); var x[N, K], s; { s ~ dexp(1) I(0,); }\nlist(x = 1:4)",
    "var a[2]\ndata { z <- c(1, 2) } model { for (i in 1:N-1) { logit(p[i]) = -a[i]^2 /* c */ } }",
    "Title\nmodel {\n y[] ~ dmnorm(m[], T[,]) # c\n D(C[1], t) <- 1.E-3 }\nx[]\n1\nEND\nlist(m=1)",
]
DATA = [
    "list(N = 2, x = c(1.5, NA), Y = structure(.Data = c(1, 2, 3, 4), .Dim = c(2, 2)))",
    '"x" <- structure(1:6, dim = 2:3, dimnames = list(NULL, "a"))\nn <- rep(c(a = 1L), 2)',
    "x = matrix(seq(1, 4), 2, byrow = T); Y <- array(0, c(1, 2)); n <- as.integer(numeric(1))",
    "x[] Y[,1] Y[,2]\n1 2 3\n4 NA 6\nEND\n",
    "1 2 3\n4 5 6\n",
    'Title;;\nid;x;Y[,1]\n"a";1,5;2\nb;;3\n',
    '"x","Y[,2]"\n1.5,2\n3,4\n',
    '{"N": 2, "x": [1, null], "Y": [[1, 2], [3, "NA"]]}',
]
READER = "model m; const N = 2; var x[N], Y[N, 2]; { z <- x[1] + Y[1, 1] }"
PIECES = [
    *"()[]{},;:~=+-*/^!#\"'`.%\\ \n\t\ufffd\u00b2\u0663",
    *re.findall(
        r"\S+", "<- /* 0 -1 0.5 1e999 999999999999 NA Inf NULL END list( c( for in model data"
    ),
]


def mutate(text, rng):
    tokens = re.findall(r"\w+|.", text, re.DOTALL)
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(tokens) + 1)
        end = start + rng.choice([0, 1, 1, 1, 2, 5, len(tokens)])
        tokens[start:end] = rng.choice(
            [[], [rng.choice(PIECES)], rng.sample(tokens, min(2, len(tokens)))]
        )
    return "".join(tokens)


def is_read(model, data=None, **options):
    try:
        load(Source("m", model), [] if data is None else [Source("d", data)], **options)
    except BugsError as error:
        span = error.notice.span
        assert span is None or 0 <= span.start <= span.end <= len(span.source.text), (model, data)
        return False
    return True


@pytest.mark.parametrize("model", MODELS, ids=range(len(MODELS)))
def test_mutated_model(model):
    rng = random.Random(model)
    assert is_read(model)
    assert {is_read(mutate(model, rng)) for _ in range(80)} == {True, False}


@pytest.mark.parametrize("data", DATA, ids=range(len(DATA)))
def test_mutated_data(data):
    rng = random.Random(data)
    assert is_read(READER, data, columns=["x", "Y"])
    outcomes = {is_read(READER, mutate(data, rng), columns=["x", "Y"]) for _ in range(40)}
    assert outcomes == {True, False}


def test_precedence_agrees_with_python():
    rng = random.Random(3)

    def generate(depth):
        if not depth or rng.random() < 0.2:
            return str(rng.randint(1, 9))
        text = f"{generate(depth - 1)} {rng.choice('+-*')} {generate(depth - 1)}"
        return rng.choice(["{}", "{}", "({})", "-{}", "({})**2"]).format(text)

    def value(tree):
        if isinstance(tree, Number):
            return int(tree.value)
        a, b = value(tree.arguments[0]), value(tree.arguments[-1])
        return (
            a**b if tree.name == "^" else {"+": a + b, "-": a - b, "*": a * b, "neg": -a}[tree.name]
        )

    for text in (generate(4) for _ in range(50)):
        assert value(parse_expression(Source("e", text))) == eval(text), text
