"""Native code against the interpreter and numpy."""

import ctypes
import mmap
import operator
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from small_graphs import with_streams

from bugs_cli.jit import ops
from bugs_cli.jit.autodiff.derivatives import gradient, gradient_over_rows
from bugs_cli.jit.codegen import native
from bugs_cli.jit.codegen.linker import link, new_memory
from bugs_cli.jit.interpreter import interpret, values_of
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.expressions import apply, cell, const
from bugs_cli.jit.ir.primitives import PRIMITIVES, cost
from bugs_cli.jit.ir.programs import Effect, Kernel, accumulate, assign
from bugs_cli.jit.ir.schedule import schedule
from bugs_cli.jit.routines import LAST_CELL, RESERVED_CELLS
from bugs_cli.jit.traced import elementwise, read, write

FIRST = RESERVED_CELLS


@pytest.fixture(params=[4, 8])
def _each_width(request, monkeypatch):
    monkeypatch.setattr(native, "widest_vector", lambda: request.param)


def run_both(program, values):
    compiled, interpreted = new_memory(values), new_memory(values)
    link(program)[0](compiled)
    interpret(program, interpreted)
    return compiled, interpreted


def of(name, x):
    return elementwise(name, x)


# Each step as it is traced, and in plain numpy. They keep values moderate and in their domains,
# and their compositions set off the rewrites.
STEPS = [
    *((op, op) for op in (operator.add, operator.sub, operator.mul)),
    (lambda a, b: -a, lambda a, b: -a),
    (lambda a, b: 1 - a, lambda a, b: 1 - a),
    (lambda a, b: a / (1 + ops.exp(of("sin", b))), lambda a, b: a / (1 + np.exp(np.sin(b)))),
    (lambda a, b: ops.exp(of("tanh", a)), lambda a, b: np.exp(np.tanh(a))),
    (lambda a, b: ops.log(1 + a * a), lambda a, b: np.log1p(a * a)),
    (lambda a, b: ops.log(1 - ops.ilogit(a)), lambda a, b: special.log_expit(-a)),
    (lambda a, b: ops.log(ops.phi(a)), lambda a, b: special.log_ndtr(a)),
    (lambda a, b: ops.sqrt(1 / (2 + b * b)), lambda a, b: (2 + b * b) ** -0.5),
    (
        lambda a, b: ops.lgamma(0.1 + ops.phi(a)),
        lambda a, b: special.gammaln(0.1 + special.ndtr(a)),
    ),
    (
        lambda a, b: ops.power(1 + a * a, ops.ilogit(b)),
        lambda a, b: (1 + a * a) ** special.expit(b),
    ),
    (lambda a, b: ops.maximum(a, b + 0.123), lambda a, b: np.maximum(a, b + 0.123)),
    (lambda a, b: ops.where(a < 0.321, b, a), lambda a, b: np.where(a < 0.321, b, a)),
]


def random_expression(rng, rows):
    """An arena, a traced value over its cells, and what numpy makes of the same steps."""
    arena = Arena()
    cells = arena.allocate(2 * rows + 1)
    arena.values[cells] = rng.normal(size=len(cells))
    leaves = [cells[:rows], rng.choice(cells, rows), np.full(rows, cells[-1])]
    column = rng.normal(size=rows)
    pool = [(read(arena, leaf), arena.values[leaf]) for leaf in leaves] + [(column, column)]
    for _ in range(12):
        traced, plain = STEPS[rng.integers(len(STEPS))]
        a, b = pool[-1], pool[rng.integers(len(pool))]
        pool.append((traced(a[0], b[0]), plain(a[1], b[1])))
    return arena, cells, sum(value for value, _ in pool), sum(value for _, value in pool)


@pytest.mark.usefixtures("_each_width")
@pytest.mark.parametrize("seed", range(12))
def test_random_expressions(seed):
    rng = np.random.default_rng(seed)
    rows = [1, 3, 8, 21][seed % 4]
    arena, _, value, truth = random_expression(rng, rows)
    write(arena, out := arena.allocate(rows), value)
    for memory in run_both(schedule(arena.definitions), arena.values):
        assert_allclose(memory[out], truth, rtol=1e-11, atol=1e-12)


@pytest.mark.parametrize("seed", range(12))
def test_gradients_of_random_expressions(seed):
    arena, cells, value, _ = random_expression(np.random.default_rng(seed), 9)
    adjoints = arena.allocate(len(cells))
    leaves = assign(9, cell(adjoints[:9]), value.node).leaves
    slopes = gradient(value.node, leaves).items()
    shift = adjoints[0] - cells[0]
    program = [accumulate(9, cell(leaf.array + shift), slope) for leaf, slope in slopes]

    def total(place, step):
        memory = arena.values.copy()
        memory[place] += step
        return values_of([value.node], memory)[0].sum()

    differences = [(total(place, 1e-6) - total(place, -1e-6)) / 2e-6 for place in cells]
    for memory in run_both(program, arena.values):
        assert_allclose(memory[adjoints], differences, rtol=1e-5, atol=1e-6)


ARITY = dict.fromkeys(["add", "sub", "mul", "div", "zmul", "min", "max", "pow", "gammainc"], 2) | {
    **dict.fromkeys(["gammaincc", "stdtr", "kv", "kve", "ive", "hyp0f1", "gammaincinv"], 2),
    "betainc": 3,
    **dict.fromkeys(["neg", "abs", "sqrt", "exp", "log", "log1p", "expm1", "tanh", "ilogit"], 1),
    **dict.fromkeys(["softplus", "lgamma", "mills", "phi", "log_phi", "ndtri", "sin", "cos"], 1),
    **dict.fromkeys(["tan", "sinh", "cosh", "asin", "acos", "atan", "asinh", "acosh", "atanh"], 1),
}


@pytest.mark.parametrize("op", ARITY)
def test_each_derivative_rule(op):
    args = np.random.default_rng(0).uniform(0.1, 0.9, (ARITY[op], 6)) + (op == "acosh")
    leaves = [cell(np.arange(6) + 6 * k) for k in range(len(args))]
    slopes = gradient(apply(op, *leaves), leaves)
    for leaf, step in zip(leaves, 1e-6 * np.eye(len(args))[:, :, None], strict=True):
        up, down = (PRIMITIVES[op].compute(*(args + s)) for s in (step, -step))
        assert_allclose(values_of([slopes[leaf]], args.ravel())[0], (up - down) / 2e-6, 1e-5, 1e-8)


@pytest.mark.parametrize("b", [0.7, -0.7])
def test_what_rows_have_in_common_is_differentiated_once(b):
    leaves, x = [cell(np.array(0)), cell(np.array(1)), cell(np.arange(2, 8))], np.arange(6) / 5
    first, second, row = leaves
    scale = apply("exp", apply("tanh", first * second) * first)
    root = apply("sqrt", second * scale)  # undefined for a negative b, where it is not chosen
    value = scale * row * row + apply("select", row + 1 < 4 * second, root * row, first)
    slopes = gradient_over_rows(value, leaves)
    assert cost(*slopes.values()) < cost(*gradient(value, leaves).values())
    memory = np.array([0.4, b, *x])
    for leaf in leaves:
        step = 1e-6 * np.isin(np.arange(8), leaf.array)
        up, down = (values_of([value], memory + s)[0] for s in (step, -step))
        assert_allclose(values_of([slopes[leaf]], memory)[0], (up - down) / 2e-6, 1e-5, 1e-8)


def test_the_outcome_of_a_test_absorbs_what_is_not_finite():
    x, y, out = (cell(FIRST + np.arange(6) + 6 * k) for k in range(3))
    values = np.zeros(FIRST + 18)
    values[x.array], values[y.array] = [1, 1, 1, -1, -1, -1], [2, -np.inf, np.nan] * 2
    for factor in (x > 0, 1 - (x < 0)):
        for memory in run_both([assign(6, out, apply("zmul", y, factor))], values):
            assert_allclose(memory[out.array], [2, -np.inf, np.nan, 0, 0, 0])


def test_a_branch_that_is_not_taken_leaves_no_nan_in_the_gradient():
    x = cell(np.arange(2))
    slope = gradient(apply("select", x > 0, apply("sqrt", x), 2 * x), [x])[x]
    assert values_of([slope], np.array([4.0, -4.0]))[0].tolist() == [0.25, 2]


@pytest.mark.usefixtures("_each_width")
@pytest.mark.parametrize("rows", [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 22, 33, 47])
@pytest.mark.parametrize("op", ["abs", "log"])
def test_remainders_write_their_rows_and_nothing_else(rows, op):
    rng = np.random.default_rng(rows)
    values = np.append(np.zeros(FIRST), rng.normal(size=200))
    source, scattered = FIRST + np.arange(rows), FIRST + 150 + rng.integers(5, size=rows)
    effects = [
        Effect("set", cell(source + 50), apply(op, apply("abs", cell(source)))),
        Effect("add", cell(source + 100), cell(source[::-1])),
        Effect("add", cell(scattered), cell(source)),
        Effect("add", cell(FIRST + 199), cell(source)),
    ]
    expected = new_memory(values)
    expected[source + 50] = getattr(np, op)(np.abs(values[source]))
    expected[source + 100] += values[source[::-1]]
    np.add.at(expected, scattered, values[source])
    expected[FIRST + 199] += values[source].sum()
    for memory in run_both([Kernel(rows, effects)], values):
        assert_allclose(memory, expected, atol=1e-14)


@pytest.mark.usefixtures("_each_width")
@pytest.mark.parametrize("rows", [3, 8, 9, 31, 64, 100, 333])
@pytest.mark.parametrize("op", ["abs", "log"])
@pytest.mark.parametrize("stretch", [2, 5, 60])
def test_stretches_of_rows_add_to_their_cells_once(rows, op, stretch):
    """A cell may come again in a later stretch, and a NaN must stay in its own."""
    rng = np.random.default_rng([rows, stretch])
    values = np.append(np.zeros(FIRST), rng.uniform(1, 2, 400))
    values[FIRST + rows // 2] = np.nan
    source, groups = FIRST + np.arange(rows), np.cumsum(rng.random(rows) < 1 / stretch)
    targets = FIRST + 340 + groups % 3, FIRST + 350 + groups % 40, FIRST + 390 + source // 7 % 10
    expected = new_memory(values)
    for cells in targets:
        np.add.at(expected, cells, getattr(np, op)(values[source]))
    kernel = Kernel(rows, [Effect("add", cell(to), apply(op, cell(source))) for to in targets])
    assert_allclose(run_both([kernel], values)[0], expected)


def natively(op, *columns):
    rows = len(columns[0])
    cells = FIRST + np.arange((len(columns) + 1) * rows).reshape(-1, rows)
    memory = new_memory(np.concatenate([np.zeros(FIRST), *columns, np.zeros(rows)]))
    link([assign(rows, cell(cells[-1]), apply(op, *map(cell, cells[:-1])))])[0](memory)
    return memory[cells[-1]]


EDGES = [0.0, -0.0, 5e-324, 1e-310, 1, -1, 2, 709.7, 709.8, -708.5, -745, -746, 1e308, -1e308]


@pytest.mark.usefixtures("_each_width")
@pytest.mark.parametrize(
    ("op", "truth", "relative", "absolute"),
    [
        ("exp", np.exp, 7e-16, 1e-323),
        ("log", np.log, 7e-16, 0),
        ("log1p", np.log1p, 2e-15, 1e-323),
        ("expm1", np.expm1, 2e-15, 1e-323),
        ("tanh", np.tanh, 2e-15, 1e-323),
        ("ilogit", special.expit, 2e-15, 1e-307),
        ("softplus", partial(np.logaddexp, 0), 2e-15, 1e-323),
        ("phi", special.ndtr, 1e-12, 1e-307),
        ("log_phi", special.log_ndtr, 1e-12, 1e-307),
    ],
)
def test_inline_functions_are_accurate_everywhere(op, truth, relative, absolute):
    rng = np.random.default_rng(4)
    wide = 10 ** rng.uniform(-300, 300, 2000) * rng.choice([-1, 1], 2000)
    near = [rng.normal(centre, spread, 2000) for centre, spread in ((0, 3), (0, 300), (1, 1e-3))]
    x = np.concatenate([wide, *near, EDGES, [np.inf, -np.inf, np.nan]])
    with np.errstate(all="ignore"):
        assert_allclose(natively(op, x), truth(x), relative, absolute)


@pytest.mark.parametrize(("op", "truth"), [("lgamma", special.gammaln), ("digamma", special.psi)])
def test_the_gamma_functions(op, truth):
    x = np.append(np.logspace(-300, 300, 1001), np.linspace(0.01, 30, 3000))
    assert_allclose(natively(op, x), truth(x), 1e-13, 2e-14)


def test_powers_of_whole_numbers_are_exact():
    x, y = (grid.ravel() * 1.0 for grid in np.mgrid[-9:10, 0:12])
    assert (natively("pow", x, y) == x**y).all()
    assert np.isnan(natively("pow", np.full(5, -2.0), np.full(5, 0.5))).all()


def fenced(values):
    """A memory between pages that cannot be touched, so that a stray access is a crash."""

    protect = ctypes.CDLL(None).mprotect
    memory, page = new_memory(values), mmap.PAGESIZE
    assert memory.nbytes == page
    block = np.frombuffer(mmap.mmap(-1, 3 * page), float)
    for start in (0, 2 * page):
        assert protect(ctypes.c_void_p(block.ctypes.data + start), ctypes.c_size_t(page), 0) == 0
    inside = block[page // 8 : page // 4]
    inside[:] = memory
    return inside


WILD = [-1, -1e9, 2.0**31, 2.0**32 + 20, 1e300, np.inf, -np.inf, np.nan, mmap.PAGESIZE / 8]


@pytest.mark.skipif(not hasattr(mmap, "PROT_READ"), reason="needs mprotect")
@pytest.mark.usefixtures("_each_width")
@pytest.mark.parametrize("rows", [1, len(WILD)])
def test_wild_offsets_are_sent_to_the_spare_cell(rows):
    values = np.zeros(mmap.PAGESIZE // 8 - len(new_memory(np.zeros(FIRST))) + FIRST)
    offsets, last = np.arange(FIRST, FIRST + rows), np.arange(len(values) - rows, len(values))
    picked = apply("pick", cell(offsets), cell(FIRST))
    (program,) = link([assign(rows, cell(last), picked), accumulate(rows, picked, const(1))])
    for turn in range(len(WILD)):
        values[offsets], values[last] = np.roll(WILD, turn)[:rows], 7
        memory, expected = fenced(values), new_memory(values)
        program(memory)
        expected[last], expected[int(expected[LAST_CELL])] = 0, rows
        assert_allclose(memory, expected)


@pytest.mark.parametrize("rows", [22, 65])
def test_the_widest_vectors_read_nothing_past_the_memory(rows):
    values = np.full(mmap.PAGESIZE // 8 - len(new_memory(np.zeros(FIRST))) + FIRST, 2.0)
    last = cell(np.arange(len(values) - rows, len(values)))
    memory = fenced(values)
    link([accumulate(rows, last, apply("log", last))])[0](memory)
    assert_allclose(memory[last.array], 2 + np.log(2))


@pytest.mark.parametrize("length", [3, 40])
def test_an_invalid_index_chooses_nan(length):
    arena, chosen = Arena(), [1, length, 0, length + 1, 1.5, *WILD]
    table, index, out = arena.allocate(length), *arena.allocate(2, len(chosen))
    arena.values[table], arena.values[index] = 10 + np.arange(length), chosen
    write(arena, out, ops.take(read(arena, table), read(arena, index)))
    for memory in run_both(schedule(arena.definitions), arena.values):
        assert_allclose(memory[out], [10, 9 + length] + [np.nan] * (len(chosen) - 2))


@pytest.mark.parametrize(
    ("op", "args", "law"),
    [
        ("uniform", (), stats.uniform()),
        ("normal", (), stats.norm()),
        ("gamma", (0.4,), stats.gamma(0.4)),
        ("poisson", (30,), stats.poisson(30)),
        ("binomial", (0.3, 200), stats.binom(200, 0.3)),
    ],
)
def test_native_draws(op, args, law):
    rows, generator = 4000, np.random.default_rng(5)
    cells, memory = FIRST + np.arange(rows), new_memory(np.zeros(FIRST + rows))
    link([assign(rows, cell(cells), apply(op, 0, *args))])[0](with_streams(memory, generator))
    points = law.ppf(np.linspace(0.05, 0.95, 19))
    below = (memory[cells, None] <= points).mean(0)
    assert abs(below - law.cdf(points)).max() < 2 / np.sqrt(rows)
    if args:
        link([assign(rows, cell(cells), apply(op, 0, -1, *args[1:]))])[0](memory)
        assert np.isnan(memory[cells]).all()


def test_native_normals_are_right_in_every_layer_and_in_the_tails():
    rows, generator = 1_000_000, np.random.default_rng(6)
    cells, memory = FIRST + np.arange(rows), new_memory(np.zeros(FIRST + rows))
    (draw,) = link([assign(rows, cell(cells), apply("normal", 0))])
    halves = np.r_[np.linspace(0.02, 3.6, 180), 3.7, 3.85, 4, 4.25, 4.5, np.inf]
    edges, counts = np.r_[-halves[::-1], 0, halves], 0
    for _ in range(20):
        draw(with_streams(memory, generator))
        counts += np.histogram(memory[cells], edges)[0]
    expected = 20 * rows * np.diff(stats.norm.cdf(edges))
    assert stats.chisquare(counts, expected).pvalue > 1e-4
    assert (abs(counts - expected) < 5 * np.sqrt(expected)).all()
