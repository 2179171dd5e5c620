"""Mutated and generated inputs: each is read, or refused with a BugsError that has a place."""

import json
import random
import re

import numpy as np
import pytest

from bugs_cli.errors import BugsError, Source
from bugs_cli.inputs import load
from bugs_cli.language.names import statements
from bugs_cli.language.parser import parse_expression
from bugs_cli.language.syntax import Loop, Number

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
    "x <- structure(1:2, call = f(~a, g(1)), ref = <pointer: 0x1>)",
    "x[]\tY[,1]\n1\t\n#N/A\t2\n",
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


def generate_block(rng, depth, targets):
    """The tokens of a valid block. The name that each statement defines is added to `targets`."""

    def expression(depth):
        if not depth:
            return [rng.choice(["a", "b.c", "T", "i", "2", ".5", "1.E-3"])]
        left, right = expression(depth - 1), expression(rng.randrange(depth))
        return rng.choice(
            [
                [*left, rng.choice("+-*/"), *right],
                ["(", "-", *left, ")"],
                ["pow", "(", *left, ",", *right, ")"],
                ["x", "[", *left, ",", "]"],
            ]
        )

    tokens = ["{"]
    for _ in range(rng.randint(1, 3)):
        if depth and rng.random() < 0.4:
            tokens += [" for", "(", f"i{depth}", " in ", "1", ":", "(", *expression(1), ")", ")"]
            tokens += generate_block(rng, depth - 1, targets)
            continue
        targets.append(f"v{len(targets)}")
        tokens += [" ", targets[-1], *rng.choice([[], ["[", "1", "]"]])]
        drawn = ["~", "dexp", "(", *expression(1), ")", *rng.choice([[], ["T(", "0", ",", ")"]])]
        tokens += rng.choice([drawn, ["<-", *expression(3)]]) + rng.choice([[], [";"]])
    return [*tokens, "}"]


def test_generated_model_is_read_however_it_is_spaced():
    rng = random.Random(4)
    for _ in range(40):
        targets = []
        tokens = ["model", *generate_block(rng, 3, targets)]
        text = "".join(t + rng.choice(["", "", " ", "\t", "\r\n", " # } ( \n"]) for t in tokens)
        found = statements(load(Source("m", text)).model.body)
        assert [item.target.name for item in found if not isinstance(item, Loop)] == targets, text


def written_forms(matrix):
    rows = [["NA" if np.isnan(x) else repr(x) for x in row] for row in matrix.tolist()]
    by_row, by_column = (", ".join(np.ravel(rows, order)) for order in "CF")
    headings = [f"Y[,{k + 1}]" for k in range(matrix.shape[1])]
    yield f"list(Y = structure(.Data = c({by_row}), .Dim = c{matrix.shape}))"
    yield f"Y <- structure(c({by_column}), .Dim = c{matrix.shape})"
    yield f"list(Y = structure(c({by_column}), dim = c{matrix.shape}))"
    yield json.dumps({"Y": matrix.tolist()}).replace("NaN", "null")
    for separator in " \t,;":
        yield "\n".join(map(separator.join, [headings, *rows]))


def test_generated_matrix_is_the_same_in_every_format():
    rng = np.random.default_rng(5)
    for _ in range(30):
        shape = rng.integers(1, 6, 2)
        matrix = rng.normal(size=shape) * 10.0 ** rng.integers(-20, 20, shape)
        matrix[rng.random(shape) < 0.2] = np.nan
        for text in written_forms(matrix):
            found = load(Source("m", "model { z <- Y[1, 1] }"), [Source("d", text)]).data["Y"]
            np.testing.assert_array_equal(found.array, matrix, text, strict=True)


def test_jumble_of_tokens():
    rng = random.Random(6)
    texts = [
        "".join(rng.choices([*PIECES, "x", "Y[,1]"], k=rng.randint(1, 25))) for _ in range(300)
    ]
    assert not all([is_read(READER, text, columns=["x", "Y"]) for text in texts])
    assert not all([is_read(f"model {{ {text} }}") for text in texts[:100]])
