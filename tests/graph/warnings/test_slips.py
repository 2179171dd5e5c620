import pytest
from small_graphs import build

DATA = {"y": [1, 2, 2, 4], "N": 4}
EACH = "for (i in 1:N) { %s }  "
NORMAL = EACH % "y[i] ~ dnorm(m, 1)" + "m ~ dnorm(0, 1)  "
CHOICE = "m[1] <- 0  m[2] <- 1  y ~ dnorm(m[z], 1)  "


def warnings(body, data):
    notices = build(body, "winbugs", **data).notices
    return [notice for notice in notices if notice.severity == "warning"]


# Each slip, what is said of it, and the change to the model or the data that makes it sound.
@pytest.mark.parametrize(
    ("body", "data", "words", "mend"),
    [
        (NORMAL + "w ~ dexp(1)", {"Y": DATA["y"], "N": 4, "w": 1}, "data give Y", ("y[", "Y[")),
        (NORMAL, DATA | {"N": 3}, "uses none after y[3]", DATA),
        (NORMAL, DATA | {"y": [1, -999, 2, 4]}, "y[2] = -999", {"y": [1, -999, -700, 400]}),
        (EACH % "y[i] ~ dpois(2)", DATA | {"y": [1, 2.5, 2, 4]}, "y[2] = 2.5", DATA),
        ("y ~ dnorm(0, sigma.y)  sigma.y ~ dexp(1)", {}, "is named like", (".y", ".inv")),
        ("b ~ dnorm(0, 1000)", {}, "scale is 0.0316", ("1000", "0.001")),
        (NORMAL + "b ~ dflat()", DATA, "b has a flat prior", ("(m, 1)", "(b, 1)")),
        ("z ~ dcat(p[])", {"p": [0.2, 0.3]}, "sum to 0.5", {"p": [0.333, 0.666]}),
        (CHOICE + "z ~ dbern(0.5)", {}, "z can be 0", ("[z]", "[z + 1]")),
        (CHOICE + "z ~ dcat(p[])", {"p": [0.2, 0.3, 0.5]}, "z can be 3", {"p": [0.5, 0.5]}),
        ("y ~ dpois(r)  r ~ dnorm(0, 1)", {}, "prior of r is below 0", ("1)", "1) T(0, )")),
        ("a <- sqrt(c - 2)", {"c": 1}, "a is undefined", {"c": 2}),
    ],
)
def test_a_slip_is_named_once_and_its_mended_form_not_at_all(body, data, words, mend):
    (warning,) = warnings(body, data)
    assert words in warning.message and warning.span
    mended = (body, data | mend) if isinstance(mend, dict) else (body.replace(*mend), data)
    assert not warnings(*mended)


def test_spare_data_get_only_a_note():
    data = {"grade": [1, float("nan")], "nGrade": [4, 5]}
    (note,) = build("for (i in 1:2) { grade[i] ~ dpois(1) }", **data).notices
    assert note.severity == "note" and "nGrade" in note.message
