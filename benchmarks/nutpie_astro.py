"""astro10 in PyMC, sampled by nutpie."""

import time

import numpy as np
from problems import Problem
from programs import Result

from bugs_cli.analysis.summary import summarise
from bugs_cli.files.draws.traces import Nodes, Trace


def nutpie_result(problem: Problem, burnin: int, draws: int) -> Result:
    began = time.perf_counter()
    import nutpie
    import pymc as pm

    phi, second, t = (np.asarray(problem.data[name], float) for name in ("phi", "second", "t"))
    with pm.Model() as model:
        alphaw, alphab = (pm.Gamma(name, 0.001, 0.001) for name in ("alphaw", "alphab"))
        w, b = pm.Normal("w", 0, tau=alphaw, shape=10), pm.Normal("b", 0, tau=alphab, shape=10)
        mean = pm.math.dot(phi, w) + pm.Normal("dy", 0, 100) * second
        pm.Normal("t", mean, tau=pm.math.exp(pm.math.dot(phi, b)), observed=t)
    compiled = nutpie.compile_pymc_model(model)
    ready = time.perf_counter()
    fit = nutpie.sample(compiled, chains=1, tune=burnin, draws=draws, seed=1, progress_bar=False)
    ended = time.perf_counter()
    parts = [fit.posterior[name].values.reshape(1, draws, -1) for name in problem.monitor.split()]
    values = np.concatenate(parts, axis=2)
    columns = np.arange(values.shape[2])
    names = [f"all[{k + 1}]" for k in columns]
    nodes = Nodes("all", columns.shape, names, columns[:, None] + 1, columns < 0, columns)
    return Result(summarise([Trace(nodes, values, range(draws))]), ended - ready, ended - began)
