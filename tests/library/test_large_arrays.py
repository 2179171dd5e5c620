"""The ways of computing that only large matrices and long vectors call up, against numpy."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sampling.chains import assert_means, engine_for, sample, samplers_of
from scipy import stats
from small_graphs import State, build, constant

from bugs_cli.jit.codegen.linker import link, new_memory
from bugs_cli.jit.codegen.matrix_vector import lowered
from bugs_cli.jit.codegen.native import call_routine
from bugs_cli.jit.interpreter import interpret
from bugs_cli.jit.ir.expressions import apply, cell, const
from bugs_cli.jit.ir.programs import Call, accumulate
from bugs_cli.library.linalg import large_matrices, matrix_routines
from bugs_cli.posterior.evaluate import LogDensity

GENERATOR = np.random.default_rng(3)


def definite(n):
    root = GENERATOR.normal(size=(n, 2 * n))
    return root @ root.T / n


def symmetric(packed, n):
    low = np.zeros((n, n))
    low[np.tril_indices(n)] = packed
    return low + np.tril(low, -1).T


OPERATIONS = {
    "factorise": (lambda x: np.linalg.cholesky(symmetric(x, 9)), (9,)),
    "invert": (lambda x: np.linalg.inv(symmetric(x, 9)), (9,)),
    "multiply": (lambda x: x[:20].reshape(4, 5) @ x[20:].reshape(5, 5), (4, 5, 5, 1)),
    "multiply wide": (lambda x: x[:10].reshape(2, 5) @ x[10:].reshape(5, 7), (2, 5, 7, 0)),
}


@pytest.mark.parametrize("native", [True, False])
@pytest.mark.parametrize("name", OPERATIONS)
def test_values_and_derivatives_through_lapack(name, native):
    truth, sizes = OPERATIONS[name]
    forward, backward = (getattr(large_matrices, name.split()[0] + s) for s in ("", "_backward"))
    run = call_routine if native else lambda routine, *args: routine(*args)
    x = definite(9)[np.tril_indices(9)]
    out, work, adjoint = np.full(truth(x).size, np.nan), np.full(162, np.nan), np.ones(45)
    run(forward, x, out, work, *sizes)
    assert_allclose(out, truth(x).ravel(), atol=1e-12)
    weights = GENERATOR.normal(size=out.size)
    run(backward, x, out, work, *sizes, adjoint, weights)
    slopes = [weights @ (truth(x + h) - truth(x - h)).ravel() / 2e-6 for h in 1e-6 * np.eye(45)]
    assert_allclose(adjoint - 1, slopes, atol=1e-6)


@pytest.mark.parametrize("n", [5, 8, 9, 16, 17, 24, 25, 49, 70])
@pytest.mark.parametrize("name", ["factorise", "invert"])
def test_routines_by_vectors_agree_with_lapack_whatever_the_work_space_holds(name, n):
    x, weights, results = definite(n)[np.tril_indices(n)], GENERATOR.normal(size=n * n), []
    size = matrix_routines.work_size(n, 1 + (name == "invert"))
    for module in (matrix_routines, large_matrices):
        out, work, adjoint = np.full(n * n, np.nan), np.full(size + 8, np.nan), np.ones(len(x))
        work[size:] = 7
        call_routine(getattr(module, name), x, out, work, n)
        call_routine(getattr(module, f"{name}_backward"), x, out, work, n, adjoint, weights)
        results.append(np.r_[out, adjoint, work[size:] - 7])
    assert_allclose(*results, atol=1e-9, equal_nan=False)


def test_large_functions_of_a_model():
    text = """for (i in 1:n) { for (j in 1:n) { x[i, j] ~ dnorm(0, 1) } }
        S <- x %*% t(x) - shift  V <- inverse(S)  d <- logdet(S)  W <- Z %*% x"""
    n, zeros = 260, np.eye(100, 260)
    x = np.linalg.cholesky(definite(n))
    graph = build(text + " shift ~ dnorm(0, 1)", "jags", n=n, Z=zeros)
    calls = {d.routine.function.__module__ for d in graph.arena.definitions if isinstance(d, Call)}
    assert calls == {large_matrices.__name__}
    state = State(graph, x=x, shift=0)
    assert_allclose(state["V"], np.linalg.inv(x @ x.T), atol=1e-10)
    assert_allclose(state["d"], np.linalg.slogdet(x @ x.T)[1])
    state.memory[graph.variables["shift"].cells] = 5
    assert np.isnan(state.update()["V"]).all() and np.isnan(state["d"])
    state.memory[graph.variables["x"].cells[-1]] = np.inf
    assert_allclose(state.update()["W"], x[:100])


DRAWS = """
import hashlib, numpy as np
from sampling.chains import engine_for, sample
from bugs_cli.jit.blas import one_thread
y = np.random.default_rng(1).normal(size=(9, 260))
text = "for (i in 1:9) { y[i, ] ~ dmnorm(m[], O[, ]) }  O[1:260, 1:260] ~ dwish(R[, ], 270)"
engine = engine_for(text, y=y, m=np.zeros(260), R=np.eye(260) + 0.1)
print(hashlib.sha1(sample(engine, ["O"], 2, burnin=1)).hexdigest())
print(*{get() for get, _ in one_thread._controls.values()})
"""


@pytest.mark.skipif(sys.platform == "darwin" or os.cpu_count() < 2, reason="needs OpenBLAS threads")
def test_draws_do_not_depend_on_the_number_of_threads():
    def run(threads):
        settings = {"OPENBLAS_NUM_THREADS": threads, "PYTHONPATH": os.pathsep.join(sys.path)}
        call = [sys.executable, "-c", DRAWS]
        return subprocess.check_output(call, env=os.environ | settings, text=True).split()

    (one, _), (two, restored) = run("1"), run("2")
    assert (one, restored) == (two, "2")


@pytest.mark.parametrize("op", ["mul", "zmul"])
@pytest.mark.parametrize("transposed", [False, True])
def test_a_wide_matrix_times_a_vector(op, transposed):
    matrix = GENERATOR.normal(size=(70, 67)) * (GENERATOR.random((70, 67)) < 0.7)
    lines, run = (
        cell((100 + GENERATOR.permutation(70)).repeat(67)),
        cell(np.tile(20 + np.arange(67), 70)),
    )
    source, target = (lines, run) if transposed else (run, lines)
    kernel = accumulate(matrix.size, target, apply(op, const(matrix.ravel()), source))
    assert isinstance(lowered(kernel), Call)
    for special in (1.0, np.inf):
        values = GENERATOR.normal(size=200)
        values[source.array[5]] = special
        memory = new_memory(values)
        link([kernel])[0](memory)
        interpret([kernel], values)
        assert_allclose(memory[20:200], values[20:], atol=1e-12)


@pytest.mark.parametrize("mean", ["m[]", "known[i, ]", "m[] * i"])
def test_the_density_of_a_pooled_sample(mean):
    y, known = GENERATOR.normal(1e6, size=(2, 12, 5))
    m, precision = GENERATOR.normal(1e6, size=5), definite(5)
    text = f"""for (i in 1:12) {{ y[i, ] ~ dmnorm({mean}, t * P[, ]) }}  t ~ dexp(1)
        for (k in 1:5) {{ m[k] ~ dflat() }}"""
    engine = engine_for(text, y=y, known=known, P=precision)
    assert (max(kernel.rows for kernel in engine.factors.kernels) == 25) == ("* i" not in mean)
    cells = np.r_[engine.graph.variables["t"].cells, engine.graph.variables["m"].cells]
    means = {"m[]": m, "known[i, ]": known}.get(mean, m * np.arange(1, 13)[:, None])
    expected = stats.multivariate_normal.logpdf(y - means, cov=np.linalg.inv(2 * precision)).sum()
    assert_allclose(LogDensity(engine.factors, cells)(np.r_[2, m][None]), expected - 2, 1e-9)


def test_a_large_wishart_has_its_conjugate_posterior():
    y, scale = GENERATOR.normal(size=(20, 33)), definite(33)
    text = "for (i in 1:20) { y[i, ] ~ dmnorm(m[], O[, ]) }  O[1:33, 1:33] ~ dwish(R[, ], 40)"
    engine = engine_for(text, y=y, m=np.zeros(33), R=scale)
    assert samplers_of(engine, "O") == {"conjugate Wishart"}
    draws = sample(engine, ["O"], 1000, burnin=0).reshape(-1, 33, 33)
    assert (draws == draws.swapaxes(1, 2)).all()
    assert_means(draws[:, :3].reshape(1000, -1), 60 * np.linalg.inv(scale + y.T @ y)[:3].ravel())


def test_ranks_come_from_one_sort_of_each_vector():
    x = GENERATOR.integers(0, 25, (40, 3)).astype(float)
    text = """for (i in 1:40) { for (j in 1:3) {
        r[i, j] <- rank(x[, j], i)  s[i, j] <- ranked(x[, j], i)  %s } }"""
    known, unknown = build(text % "", x=x), build(text % "x[i, j] ~ dnorm(0, 1)")
    assert [d.rows for d in unknown.arena.definitions if isinstance(d, Call)] == [3, 3]
    state = State(unknown, x=x)
    for name, truth in ("r", stats.rankdata(x, "max", axis=0)), ("s", np.sort(x, 0)):
        assert constant(known, name) == state[name].tolist() == truth.tolist()
    state.memory[unknown.variables["x"].cells[4, 1]] = np.nan
    assert np.isnan(state.update()["r"]).mean(0).tolist() == [0, 1, 0]
