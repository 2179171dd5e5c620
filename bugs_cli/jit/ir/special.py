"""Elementary and special functions in plain arithmetic, so that they vectorise.

`exp` and `log` use range reduction (Cody and Waite 1980), but with Taylor series in place of
minimax approximations. `lgamma` and `digamma` use Stirling's series after shifting a small argument
upwards. The normal distribution function uses the change of variable of Shepherd and Laframboise
(1981) for erfc. Branches are `select`s, so both sides are always computed.
"""

import math
from collections.abc import Sequence

from bugs_cli.jit.ir.expressions import INFINITY, NAN, Node, apply, const, select

LOG_2_HIGH, LOG_2_LOW = 0.6931471803691238, 1.9082149292705877e-10
LOG_ROOT_2PI = 0.5 * math.log(2 * math.pi)
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6)
_SHIFT = 8  # Stirling's series is good to rounding from here up
# Chebyshev fit of (1 + 2t) exp(t^2) erfc(t) for t >= 0, in powers of (t - 3.75) / (t + 3.75).
_ERFCX = (
    1.2375126308378261,
    -0.14024059858554686,
    0.0035854154857922218,
    0.08227673849011187,
    -0.10880393015489652,
    0.09230432116176848,
    -0.05869339838338856,
    0.028362277396913042,
    -0.009746581222643222,
    0.0017556260305671993,
    0.0002937215349257143,
    -0.00029015491299394817,
    5.162577762063891e-05,
    2.2386666286993252e-05,
    -1.139939149641738e-05,
    -9.78099927946729e-07,
    1.6957121903295755e-06,
    -5.1766286258511114e-08,
    -2.1417377757617212e-07,
    1.9199785285935027e-08,
    1.752560461090395e-08,
    -2.03292172142306e-09,
)


def _polynomial(x: Node, coefficients: Sequence[float]) -> Node:
    """Estrin's scheme, whose chains of dependent operations are short."""
    terms = [const(c) for c in coefficients]
    while len(terms) > 1:
        pairs = [terms[k] + terms[k + 1] * x for k in range(0, len(terms) - 1, 2)]
        terms, x = pairs + terms[2 * len(pairs) :], x * x
    return terms[0]


def exp(x: Node) -> Node:
    x = select(x < -746, -746, select(x > 710, 710, x))
    k = apply("rint", x * (1 / math.log(2)))
    r = x - k * LOG_2_HIGH - k * LOG_2_LOW
    series = 1 + r * _polynomial(r, [1 / math.factorial(j) for j in range(1, 14)])
    half = apply("rint", k * 0.5)  # two factors reach both infinity and the subnormals
    return series * apply("power_of_2", half) * apply("power_of_2", k - half)


def log(x: Node) -> Node:
    tiny = x < 2.0**-1000
    scaled = select(tiny, x * 2.0**100, x)
    k = apply("exponent", scaled) - select(tiny, 100, 0)
    m = apply("mantissa", scaled)
    high = m > math.sqrt(2)
    m, k = select(high, m * 0.5, m), select(high, k + 1, k)
    s = (m - 1) / (m + 1)
    series = 2 * s + s * (s * s) * _polynomial(s * s, [2 / (2 * j + 3) for j in range(10)])
    result = k * LOG_2_HIGH + (series + k * LOG_2_LOW)
    edge = select(apply("eq", x, 0), -INFINITY, select(x > 0, x, NAN))
    return select((x > 0) & (x < INFINITY), result, edge)


def log1p(x: Node) -> Node:
    u = apply("opaque", 1 + x)
    return apply("log", u) - select((u > 0.5) & (u < 2), ((u - 1) - x) * (2 - u), 0)


def expm1(x: Node) -> Node:
    series = x * _polynomial(x, [1 / math.factorial(j) for j in range(1, 14)])
    return select(apply("abs", x) < 0.3, series, apply("exp", x) - 1)


def _rising_product(x: Node) -> tuple[Node, Node]:
    """x (x + 1) ... (x + 7), and its derivative."""
    product, derivative = x, const(1)
    for k in range(1, _SHIFT):
        product, derivative = product * (x + k), derivative * (x + k) + product
    return product, derivative


def lgamma(x: Node) -> Node:
    small = x < _SHIFT
    z = select(small, x + _SHIFT, x)
    r = 1 / z
    series = [b / ((2 * k + 2) * (2 * k + 1)) for k, b in enumerate(_BERNOULLI)]
    stirling = (z - 0.5) * (apply("log", z) - 1) + (LOG_ROOT_2PI - 0.5)
    shifted = apply("log", select(small, _rising_product(x)[0], 1))
    result = stirling + r * _polynomial(r * r, series) - shifted
    return select(x < 0, NAN, select(apply("eq", x, 1) | apply("eq", x, 2), 0, result))


def digamma(x: Node) -> Node:
    small = x < _SHIFT
    z = select(small, x + _SHIFT, x)
    r = 1 / z
    series = r * r * _polynomial(r * r, [b / (2 * k + 2) for k, b in enumerate(_BERNOULLI)])
    product, derivative = _rising_product(x)
    return apply("log", z) - 0.5 * r - series - select(small, derivative / product, 0)


def mills(x: Node) -> Node:
    """Phi(-x) exp(x^2 / 2), for x >= 0."""
    t = select(x > 1e100, 1e100, x) * math.sqrt(0.5)
    r = 1 / ((t + 3.75) * (1 + 2 * t))
    return 0.5 * _polynomial((t - 3.75) * (1 + 2 * t) * r, _ERFCX) * (t + 3.75) * r


def _normal_tail(x: Node) -> tuple[Node, Node, Node]:
    size = apply("abs", x)
    ratio, exponent = apply("mills", size), -0.5 * size * size
    return ratio, exponent, ratio * apply("exp", exponent)


def phi(x: Node) -> Node:
    tail = _normal_tail(x)[2]
    return select(x < 0, tail, 1 - tail)


def log_phi(x: Node) -> Node:
    ratio, exponent, tail = _normal_tail(x)
    near_one = apply("opaque", 1 - tail)
    rest = select(x < 0, exponent, -((near_one - 1) + tail))
    return apply("log", select(x < 0, ratio, near_one)) + rest


def log_phi_derivative(x: Node) -> Node:
    ratio, exponent, tail = _normal_tail(x)
    density = select(x < 0, 1, apply("exp", exponent)) * math.exp(-LOG_ROOT_2PI)
    return density / select(x < 0, ratio, 1 - tail)


def _decay(x: Node) -> Node:
    return apply("opaque", apply("exp", -apply("abs", x)))


def ilogit(x: Node) -> Node:
    return select(x < 0, _decay(x), 1) * (1 / (1 + _decay(x)))


def softplus(x: Node) -> Node:
    return select(x > 0, x, 0) + apply("log1p", _decay(x))


def power(x: Node, y: Node) -> Node:
    size = apply("exp", apply("zmul", y, apply("log", apply("abs", x))))
    whole = apply("eq", apply("rint", y), y)
    # Whole powers of whole numbers serve as indices and counts, so they must be exact.
    size = select(whole & (y > 0) & apply("eq", apply("rint", x), x), apply("rint", size), size)
    even = apply("eq", apply("rint", y * 0.5), y * 0.5)
    return size * select(x < 0, select(whole, select(even, 1, -1), NAN), 1)
