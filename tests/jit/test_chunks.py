"""Kernels that threads share, against the same kernels run whole."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bugs_cli import compile_model, load_run, machine
from bugs_cli.jit.codegen import chunks, linker, workers
from bugs_cli.jit.codegen.linker import link, new_memory
from bugs_cli.jit.codegen.sharing_ir import SLOT_WORDS, SLOTS
from bugs_cli.jit.ir.expressions import apply, cell, const
from bugs_cli.jit.ir.programs import Effect, Kernel, accumulate, assign
from bugs_cli.jit.routines import RESERVED_CELLS
from bugs_cli.posterior.gradient import DensityGradient

pytestmark = pytest.mark.filterwarnings("ignore:the draws have not converged")

MODEL = """model {
  for (i in 1:length(y)) { y[i] ~ dbern(ilogit(a + b * x[i] + u[site[i]])) }
  for (s in 1:7) { u[s] ~ dnorm(0, pow(sigma, -2)) }
  a ~ dnorm(0, 0.25)
  b ~ dnorm(0, 0.25)
  sigma ~ dunif(0, 5)
}"""


@pytest.fixture
def cut(monkeypatch):
    """Cuts small kernels too, and lists what became of each."""
    made, in_chunks = [], chunks.in_chunks

    def noting(*args):
        made.append(in_chunks(*args))
        return made[-1]

    monkeypatch.setattr(linker, "LEAST_SHARED_WORK", 1)
    monkeypatch.setattr(chunks, "LEAST_CHUNK_WORK", 1)
    monkeypatch.setattr(chunks, "WORK_PER_SUM", 1)
    monkeypatch.setattr(chunks, "in_chunks", noting)
    monkeypatch.setattr(workers, "LEAST_SHARE", 0)
    monkeypatch.setattr(machine, "cores", lambda: 3)
    return made


def run(program, values):
    link(program)[0](memory := new_memory(values))
    return memory


def run_whole(program, values):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(linker, "LEAST_SHARED_WORK", np.inf)
        return run(program, values)


def some_cells(rng, rows):
    """In one of three ranges, so that the leaves of a kernel often overlap."""
    steps = np.arange(rows)
    kinds = [np.array(3), steps, steps + 1, steps // 50, rng.integers(9, size=rows)]
    kinds += [rng.permutation(rows), steps[::-1]]
    return cell(RESERVED_CELLS + rng.integers(3) * (rows + 1) + kinds[rng.integers(len(kinds))])


def test_random_kernels_give_what_they_give_whole(cut):
    rng = np.random.default_rng(1)
    for _ in range(120):
        rows = int(rng.integers(1000, 1300))
        value = apply("abs", some_cells(rng, rows)) * const(rng.random(rows))
        targets = [some_cells(rng, rows) for _ in range(rng.integers(1, 3))]
        modes = ["set" if t.shape and rng.random() < 0.3 else "add" for t in targets]
        kernel = Kernel(rows, [Effect(m, t, value) for m, t in zip(modes, targets, strict=True)])
        values = rng.random(RESERVED_CELLS + 3 * (rows + 1))
        assert_allclose(run([kernel], values), run_whole([kernel], values), rtol=1e-12)
    assert sum(made is None for made in cut) > 20
    assert sum(bool(made and made.partial) for made in cut) > 20
    assert sum(bool(made and not made.partial) for made in cut) > 5


def test_rows_that_depend_on_each_other_are_not_cut():
    x = RESERVED_CELLS + np.arange(5000, dtype=np.int32)
    assert chunks.in_chunks(assign(4999, cell(x[1:]), cell(x[1:]) * 2.0), 10**8)
    assert not chunks.in_chunks(assign(4999, cell(x[:-1]), cell(x[1:]) * 2.0), 10**8)
    assert not chunks.in_chunks(Kernel(5000, [Effect("set", cell(x), cell(x) * 2.0)], True), 10**8)


def test_partial_sums_are_few_beside_the_work():
    sites = RESERVED_CELLS + np.random.default_rng(1).integers(20_000, size=40_000)
    assert not chunks.in_chunks(accumulate(40_000, cell(sites), const(1.0)), 10**7)
    assert chunks.in_chunks(accumulate(40_000, cell(np.sort(sites)), const(1.0)), 10**7)


def scattered_sum():
    rng, rows = np.random.default_rng(2), 50_000
    value = apply("exp", cell(RESERVED_CELLS + rng.integers(20, size=rows)))
    target = cell(RESERVED_CELLS + 20 + rng.integers(20, size=rows))
    return link([accumulate(rows, target, value)])[0], rng.normal(size=(4, RESERVED_CELLS + 40))


def test_chains_and_workers_share_one_kernel(cut, monkeypatch):
    linked, starts = scattered_sum()

    def repeat(values):
        memory = new_memory(values)
        for _ in range(100):
            linked(memory)
        return memory

    with machine.occupying(3):
        alone = list(map(repeat, starts))
    before = workers.crew().chunks_run
    for _ in range(200):
        with ThreadPoolExecutor(4) as pool:
            assert_array_equal(list(pool.map(repeat, starts)), alone)
        if workers.crew().chunks_run > before:
            break
    assert workers.crew().chunks_run > before

    taken = workers.crew().board[: SLOTS * SLOT_WORDS : SLOT_WORDS]
    taken[:] = 1
    with_no_slot = repeat(starts[0])
    taken[:] = 0
    assert_array_equal(with_no_slot, alone[0])


def compiled(sampler="auto"):
    rng = np.random.default_rng(3)
    x, site = rng.normal(size=2001), rng.integers(7, size=2001)
    y = rng.logistic(x + site / 7) > 0
    data = {"x": x, "site": site + 1, "y": y.astype(int)}
    return compile_model(text=MODEL, data=data, sampler=sampler)


@pytest.mark.parametrize("sampler", ["auto", "gibbs"])
def test_draws_do_not_depend_on_the_cores(cut, monkeypatch, sampler):
    model, draws = compiled(sampler), []
    for cores in (3, 2, 1):
        monkeypatch.setattr(machine, "cores", lambda cores=cores: cores)
        draws.append(model.sample("u", burnin=30, iterations=20).draws("u"))
    assert any(made and made.partial for made in cut)
    assert_array_equal(draws[0], draws[1])
    assert_array_equal(draws[0], draws[2])


def test_a_saved_run_resumes_exactly(cut, monkeypatch, tmp_path):
    model = compiled()
    unbroken = model.sample("u", burnin=30, iterations=20).draws("u")
    model.sample("u", burnin=30, iterations=10).save(tmp_path / "run")
    monkeypatch.setattr(machine, "cores", lambda: 1)
    resumed = load_run(tmp_path / "run")
    resumed.update(10)
    assert_array_equal(resumed.draws("u"), unbroken)


def test_the_gradient_is_that_of_the_whole(cut, monkeypatch):
    made, build = [], DensityGradient.__init__
    monkeypatch.setattr(DensityGradient, "__init__", lambda *a: made.append(a[0]) or build(*a))
    model = compiled()
    model.sample("u", burnin=1, iterations=1)
    density = made[0]
    values = density.conditional.logic.arena.values.copy()
    values[density.position[: density.size]] = np.random.default_rng(4).normal(size=density.size)
    program, results = density.prepare + density.evaluate, [*density.log_density, *density.gradient]
    cut.clear()
    found = run(program, values)[results]
    assert any(cut) and np.count_nonzero(found) == 1 + density.size
    assert_allclose(found, run_whole(program, values)[results], rtol=1e-11)


def test_one_budget_of_cores(monkeypatch):
    monkeypatch.setattr(machine, "cores", lambda: 16)
    monkeypatch.setattr(machine, "_processes", 1)
    assert machine.spare_cores() == 15
    machine.share_cores(2)
    with machine.occupying(2), machine.occupying(3):
        assert machine.spare_cores() == 4
        with machine.occupying(9):
            assert machine.spare_cores() == 0
    assert machine.spare_cores() == 7


def test_a_starved_worker_rests_ever_longer():
    courtesy, trial = workers.Courtesy(), workers.TRIAL_SECONDS
    assert courtesy.rest_after(trial, trial) == 0
    rests = [courtesy.rest_after(trial, trial / 2) / trial for _ in range(7)]
    assert_allclose(rests, [2, 4, 8, 16, 32, 32, 32])
    assert courtesy.rest_after(trial, trial) == 0


SCRIPT = """
import os, sys, threading, warnings
import numpy as np
from bugs_cli import machine
from bugs_cli.jit.codegen.linker import link, new_memory
from bugs_cli.jit.ir.expressions import apply, cell, const
from bugs_cli.jit.ir.programs import accumulate

def total(rows):
    value = apply("exp", cell(np.array(10)) * const(np.arange(1.0 * rows)))
    kernel = accumulate(rows, cell(np.array(11)), value)
    link([kernel])[0](memory := new_memory(np.zeros(12)))
    return memory[11]

machine.cores = lambda: 3
assert total(2000) == 2000 and "bugs_cli.jit.codegen.chunks" not in sys.modules
assert threading.active_count() == 1
assert total(500_000) == 500_000 and threading.active_count() == 3
if sys.platform == "linux":
    warnings.simplefilter("ignore")
    if not os.fork():
        os._exit(not (total(500_000) == 500_000 and threading.active_count() == 3))
    assert os.wait()[1] == 0
total(500_000)
"""


def test_workers_start_when_needed_and_survive_a_fork_and_the_exit():
    ended = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, timeout=60)
    assert (ended.returncode, ended.stderr) == (0, b"")
