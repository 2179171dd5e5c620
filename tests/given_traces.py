"""Traces of given numbers, for testing what reads draws without running a sampler."""

import numpy as np

from bugs_cli.files.draws.traces import Nodes, Trace


def trace(variable, values, first=1, thin=1, fixed=()):
    """`values` is (chains, draws, *the variable's shape); `fixed` holds flat positions."""
    values = np.asarray(values, float)
    chains, draws, *shape = values.shape
    indices = np.array(list(np.ndindex(*shape)), int) + 1
    names = [f"{variable}[{','.join(map(str, row))}]" if shape else variable for row in indices]
    cells = np.arange(len(names))
    nodes = Nodes(variable, tuple(shape), names, indices, np.isin(cells, fixed), cells)
    return Trace(nodes, values.reshape(chains, draws, -1), range(first, first + draws * thin, thin))
