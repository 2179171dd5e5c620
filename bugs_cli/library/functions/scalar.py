"""Operators and the functions that apply element by element."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial, reduce

from bugs_cli.jit import ops
from bugs_cli.jit.ops import exp, log
from bugs_cli.jit.traced import Value, elementwise
from bugs_cli.library.functions.base import Function, function
from bugs_cli.library.tails import normal_quantile


def _define(names: str, count: int, compute: str | Callable[..., Value], meaning: str) -> Function:
    """A function of `count` arguments, which is a primitive of `jit` if `compute` is a name."""
    compute = partial(elementwise, compute) if isinstance(compute, str) else compute
    return Function(tuple(names.split()), (0,) * count, compute, meaning)


def _compare(op: str, x: Value, y: Value) -> Value:
    """The comparison is undefined, and not just false, if an operand is undefined."""
    return ops.only_if(ops.is_defined(x, y), elementwise(op, x, y))


def _not(x: Value) -> Value:
    return ops.only_if(ops.is_defined(x), elementwise("not", x))


def _both(x: Value, y: Value) -> Value:
    """An operand of 0 gives 0 even if the other is undefined, as in x > 0 && log(x) < 1."""
    both = elementwise("and", x, y)
    return ops.only_if(elementwise("or", ops.is_defined(x, y), elementwise("not", both)), both)


def _either(x: Value, y: Value) -> Value:
    """An operand that is true gives 1 even if the other is undefined."""
    is_true = elementwise("or", *(elementwise("and", ops.is_defined(v), v) for v in (x, y)))
    return ops.only_if(elementwise("or", ops.is_defined(x, y), is_true), elementwise("or", x, y))


GENERATED = [
    _define("+", 2, "add", "Sum."),
    _define("-", 2, "sub", "Difference."),
    _define("*", 2, "zmul", "Product. If either is 0 it is 0, even in `0 * log(0)`."),
    _define("/", 2, "div", "Quotient."),
    _define("neg", 1, "neg", "Unary minus."),
    _define("^", 2, "pow", "Power."),
    _define("!", 1, _not, "1 if x is 0, else 0."),
    _define("&&", 2, _both, "1 if neither is 0, else 0."),
    _define("||", 2, _either, "0 if both are 0, else 1."),
    _define("<", 2, partial(_compare, "lt"), "Less than."),
    _define("<=", 2, partial(_compare, "le"), "At most."),
    _define(">", 2, lambda x, y: _compare("lt", y, x), "Greater than."),
    _define(">=", 2, lambda x, y: _compare("le", y, x), "At least."),
    _define("==", 2, partial(_compare, "eq"), "Exactly equal."),
    _define("!=", 2, lambda x, y: _not(_compare("eq", x, y)), "Not exactly equal."),
    _define("abs", 1, "abs", "Absolute value."),
    _define("exp", 1, "exp", "Exponential."),
    _define("log", 1, "log", "Natural logarithm."),
    _define("sqrt", 1, "sqrt", "Square root."),
    _define("pow", 2, "pow", "x to the power y. A negative x needs a whole y."),
    _define("trunc", 1, "trunc", "Rounds towards zero."),
    _define("loggam", 1, "lgamma", "Logarithm of the gamma function."),
    _define(
        "gammap", 2, "gammainc", "Regularised lower incomplete gamma function of shape x, at y."
    ),
    _define("ilogit", 1, "ilogit", "1 / (1 + exp(-x))."),
    _define("phi", 1, "phi", "Standard normal distribution function."),
]
for _name, _words in (("sin", "sine"), ("cos", "cosine"), ("tan", "tangent")):
    GENERATED += (
        _define(_name, 1, _name, f"{_words.capitalize()}, in radians."),
        _define(f"{_name}h", 1, f"{_name}h", f"Hyperbolic {_words}."),
        _define(f"arc{_name} a{_name}", 1, f"a{_name}", f"Inverse {_words}."),
        _define(f"arc{_name}h a{_name}h", 1, f"a{_name}h", f"Inverse hyperbolic {_words}."),
    )


@function("logit", axes=(0,))
def logit(p: Value) -> Value:
    """log(p / (1 - p))."""
    return log(p) - log(1 - p)


@function("probit", axes=(0,))
def probit(p: Value) -> Value:
    """The inverse of `phi`."""
    return normal_quantile(log(p), ops.log1p(-p))


@function("cloglog", axes=(0,))
def cloglog(p: Value) -> Value:
    """log(-log(1 - p))."""
    return log(-ops.log1p(-p))


@function("icloglog", axes=(0,))
def icloglog(x: Value) -> Value:
    """1 - exp(-exp(x))."""
    return -ops.expm1(-exp(x))


@function("logfact", axes=(0,))
def logfact(x: Value) -> Value:
    """log(x!), as `loggam(x + 1)`."""
    return ops.lgamma(x + 1)


@function("step", axes=(0,))
def step(x: Value) -> Value:
    """1 if x >= 0, else 0."""
    return _compare("le", 0, x)


@function("equals", axes=(0, 0))
def equals(x: Value, y: Value) -> Value:
    """1 if x and y differ by less than 3.6e-15, else 0."""
    is_near = elementwise("lt", ops.absolute(x - y), 16 * sys.float_info.epsilon)
    return ops.only_if(ops.is_defined(x, y), is_near)


@function("round", axes=(0,))
def round_half_up(x: Value) -> Value:
    """The nearest whole number. Halves go up: 2.5 gives 3, and -2.5 gives -2."""
    return ops.floor(x + 0.5)


@function("ifelse", axes=(0, 0, 0))
def ifelse(test: Value, a: Value, b: Value) -> Value:
    """a if the test is not 0, else b. The other one may be invalid."""
    return ops.only_if(ops.is_defined(test), ops.where(test, a, b))


@function("dround", axes=(0, 0))
def dround(x: Value, digits: Value) -> Value:
    """x rounded to that many decimals, which may be negative. Ties go to even."""
    scale = ops.power(10, ops.absolute(digits))
    # The whole part is set aside, as in JAGS, so that scaling does not round a near tie to a tie.
    whole = ops.where(x < 0, -ops.floor(-x), ops.floor(x))
    fraction = ops.where(ops.equal(x, whole), 0, x - whole)
    decimals = whole + ops.rint(fraction * scale) / scale
    return ops.where(digits > 0, decimals, ops.rint(x / scale) * scale)


@function("dsum", axes=(0,), variadic=True)
def dsum(*x: Value) -> Value:
    """The sum of the arguments, element by element."""
    return reduce(partial(elementwise, "add"), x)


INVERSE_LINKS: dict[str, Callable[..., Value]] = {
    "log": exp,
    "logit": ops.ilogit,
    "probit": ops.phi,
    "cloglog": icloglog.compute,
}
