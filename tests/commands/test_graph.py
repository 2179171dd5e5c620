import re
from pathlib import Path

import pytest
from shell import SMALL, enter_small_model, pybugs


@pytest.fixture(autouse=True)
def _small_model(tmp_path, monkeypatch):
    enter_small_model(tmp_path, monkeypatch)


@pytest.mark.parametrize(("style", "closing"), [("dot", "}"), ("mermaid", "end")])
def test_the_drawing_has_each_node_in_its_plates(style, closing):
    plates, places, labels, edges, shaded = [], {}, {}, set(), set()
    for line in pybugs(f"graph {SMALL} --format {style}").out.splitlines()[1:-1]:
        words, label = line.split(), re.search('"(.*)"', line)
        if words[0] == "subgraph":
            plates.append(label[1])
        elif words == [closing]:
            plates.pop()
        elif label:
            labels[re.match(r"\w+", words[0])[0]], places[label[1]] = label[1], list(plates)
            shaded |= {label[1]} if re.search("filled|observed", line) else set()
        elif "->" in line:
            edges.add(f"{labels[words[0]]} {labels[words[2]]}")
    assert places["mu"] == [] and places["y[n]"] == ["n in 1:4"] and shaded == {"y[n]"}
    assert places["B[i,j]"] == places["m[i,j]"] == ["i in 1:2", "j in 1:3"]
    assert edges == {"mu y[n]", "centre mu", "precision mu", "mu twice", "m[i,j] B[i,j]"}


@pytest.mark.parametrize("style", ["dot", "mermaid"])
def test_a_model_is_drawn_without_data_and_its_comments_stay_text(style):
    Path("odd.bug").write_text('model { for (i in 1:N) { y[i # "<b>\\\x1b\n] ~ dexp(r) } }')
    reply = pybugs(f"graph odd.bug --format {style}")
    assert reply.status == 0 and "#34;" in reply.out
    assert not re.search("<b>|\\\\|\x1b", reply.out)


def test_independence_is_answered_with_a_trail():
    question = f"graph {SMALL} --independent y[1] y[2:3]"
    assert pybugs(question).out == (
        "no: y[1] and y[2:3] are not d-separated\nactive trail: y[1] <- mu -> y[2]\n"
    )
    assert pybugs(f"{question} --given mu,B[1,2]").out == (
        "yes: y[1] and y[2:3] are independent given mu, B[1,2]\n"
    )


def test_data_are_given_only_on_request():
    Path("sum.bug").write_text("model { y ~ dnorm(a + b, 1)  a ~ dexp(1)  b ~ dexp(1) }")
    Path("sum.dat").write_text("list(y = 1)")
    question = "graph sum.bug --data sum.dat --independent a b"
    assert pybugs(question).out.startswith("yes")
    assert pybugs(f"{question} --given-data").out.endswith("a -> y <- b\n")


def test_wrong_questions():
    reply = pybugs(f"graph {SMALL} --independent mu twise")
    assert reply.status == 1 and "did you mean twice" in reply.err
    assert pybugs(f"graph {SMALL} --independent mu y[9]").status == 1
    assert pybugs(f"graph {SMALL} --given mu").status == 2
