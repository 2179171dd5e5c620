"""Each usual slip is reported at its place, with its cause."""

import pytest

from bugs_cli.errors import BugsError, Source
from bugs_cli.language.parser import parse_model


def failure(text):
    with pytest.raises(BugsError) as caught:
        parse_model(Source("m.bug", text))
    notice = caught.value.notice
    return notice.span, f"{notice.message} {notice.hint}"


@pytest.mark.parametrize(
    ("body", "line", "marked", "words"),
    [
        ("y ~ dnorm(0, 1\nz ~ dexp(1)", 2, "(", "never closed"),
        ("y[i ~ dexp(1)", 2, "[", "add ']' before '~'"),
        ("  for (i in 1:N) {\n    y[i] <- 1\n  z <- 1", 2, "{", "indentation"),
        ("y <- (a + b))", 2, ")", "closes nothing"),
        ("y <- a b", 2, "b", "operator"),
        ("y <- 2x", 2, "2x", "2 * x"),
        ("y <- a +", 3, "}", "must follow the '+'"),
        ("y <- a +\nz <- 1", 3, "<-", "unfinished"),
        ("y <- a<-1", 2, "<-", "a < -1"),
        ("y <- a < b < c", 2, "<", "chained"),
        ("y <- x[1:2:9]", 2, ":", "only one ':'"),
        ("y <- x[1][2]", 2, "[", "x[i, j]"),
        ("y <- a %% 2", 2, "%%", "trunc"),
        ("y <- 1 // one", 2, "//", "comments start with #"),
        ("y <- 1e999", 2, "1e999", "too large"),
        ("y <- a \u00d7 b", 2, "\u00d7", "U+00D7"),
        ("y ~ dnorm(0 1)", 2, "1", "comma"),
        ("y ~ dnorm(0, , 1)", 2, ",", "argument is missing"),
        ("y ~ dnorm(mean = 0)", 2, "=", "no names"),
        ("y ~ a + b", 2, "a", "use <-"),
        ("y ~ dflat", 2, "dflat", "parentheses"),
        ("y ~ dexp(1) + 3", 2, "+", "part of a formula"),
        ("y ~ dexp(1) T(0)", 2, ")", "T(0, )"),
        ("log(y) ~ dexp(1)", 2, "log(y)", "must be a variable"),
        ("logti(p) <- 1", 2, "logti(p)", "did you mean logit?"),
        ("y(i) <- 1", 2, "y(i)", "y[i]"),
        ("if (a > 1) { y <- 1 }", 2, "if", "ifelse"),
        ("for (i in 1:N) y[i] <- 1", 2, "y", "braces"),
        ("for (i = 1:N) {}", 2, "=", "'in'"),
        ("for i in 1:N {}", 2, "for", "parentheses"),
        ("/* open", 2, "/", "never closed"),
    ],
)
def test_slip_in_a_statement(body, line, marked, words):
    span, text = failure(f"model {{\n{body}\n}}\n")
    assert (span.line, span.text) == (line, marked)
    assert words in text


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("# nothing\n", "holds no model"),
        ("list(a = 1)", "looks like data"),
        ("y ~ dexp(1)", "model { ... }"),
        ("m <- function() { y ~ dexp(1) }", "R code"),
        ("data { int N; }\nparameters { }", "Stan"),
        ("model m; const N = 1 M = 2; {}", "comma may be missing before M"),
        ("model { y <- 1 z", "'z' does not fit"),
        ("model m; var x, x; {}", "x is declared twice"),
        ("model m; var x[]; {}", "a size for each dimension"),
        ("model m; data in a.dat; {}", "in quotes"),
        ("model { y ~ dexp(1)\nlist(y = 1)", "add '}' before 'list'"),
    ],
)
def test_slip_in_the_whole(text, words):
    assert words in failure(text)[1]
