"""A function of arrays as native code, with its gradient, and the checks that the tests share."""

import numpy as np

from bugs_cli.jit import ops
from bugs_cli.jit.autodiff.derivatives import gradient
from bugs_cli.jit.codegen.linker import link, new_memory
from bugs_cli.jit.ir.arena import Arena
from bugs_cli.jit.ir.expressions import apply, cell, walk
from bugs_cli.jit.ir.programs import Call, Effect, Kernel
from bugs_cli.jit.ir.schedule import schedule
from bugs_cli.jit.ops import TracedDraws
from bugs_cli.jit.routines import MAIN_STREAM
from bugs_cli.jit.traced import Traced, read, write


def _backward(definition, offset):
    """The step that passes adjoints, which lie `offset` cells after the values, to the inputs."""
    if isinstance(definition, Call):
        regions = definition.regions("read") + definition.regions("write")
        adjoints = [region._replace(starts=region.starts + offset) for region in regions]
        call = Call(definition.backward, *definition.args, *adjoints, rows=definition.rows)
        return [call] if definition.backward else []
    if definition.effects[0].mode == "need":
        return []
    nodes = walk(definition.value, stop=lambda node: node.op == "pick")
    inputs = [node for node in nodes if node.op in ("cell", "pick")]
    seed = cell(definition.target.array + offset)
    effects = [
        Effect("add", _shifted(node, offset), slope)
        for node, slope in gradient(definition.value, inputs, seed, may_vanish=True).items()
    ]
    return [Kernel(definition.rows, effects)] if effects else []


def _shifted(node, offset):
    if node.op == "cell":
        return cell(node.array + offset)
    return apply("pick", node.args[0] + offset, node.args[1])


class Compiled:
    """`function(*args)`, with the arguments at the places in `data` known when it is traced."""

    def __init__(self, function, args, data=(), slopes=False, random=False):
        arena = Arena()
        self.args = [np.asarray(arg, float) for arg in args]
        self.inputs = [arena.allocate(*arg.shape) for arg in self.args]
        for place in data:
            arena.fix(self.inputs[place], self.args[place])
        traced = [read(arena, cells) for cells in self.inputs]
        with np.errstate(all="ignore"):
            result = function(*[TracedDraws(arena, MAIN_STREAM)] * random, *traced)
        self.is_native = isinstance(result, Traced)
        self.output = arena.allocate(*result.shape)
        write(arena, self.output, result)
        self.offset = arena.size
        steps = [_backward(step, arena.size) for step in arena.definitions[::-1] if slopes]
        self.start = np.concatenate([arena.values, np.zeros(arena.size * slopes)])
        backward = [step for group in steps for step in group]
        self.forward, self.backward = link(schedule(arena.definitions), backward)
        self.bits = np.random.PCG64(1)

    def __call__(self, *args):
        self.memory = new_memory(self.start)
        self.memory.view(np.int64)[MAIN_STREAM] = self.bits.ctypes.bit_generator.value
        for cells, arg in zip(self.inputs, args or self.args, strict=True):
            self.memory[cells] = arg
        self.forward(self.memory)
        return self.memory[self.output]

    def gradient(self, weights):
        """Of the weighted sum of the results, in each argument."""
        self()
        self.memory[self.output + self.offset] = weights
        self.backward(self.memory)
        return [self.memory[cells + self.offset] for cells in self.inputs]


def by_numpy(function, args):
    with np.errstate(all="ignore"):
        return function(*(np.asarray(arg, float) for arg in args))


def in_rows(count, params):
    """Each parameter repeated along a new first axis."""
    return [np.broadcast_to(np.asarray(p, float), (count, *np.shape(p))) for p in params]


def total_density(dist):
    """The log density with its terms added up, as the graph adds them."""

    def total(x, *params):
        terms = dist.log_density(x, *params)
        terms = terms if isinstance(terms, list) else [terms]
        return ops.broadcast_to(sum(ops.sum(term, term.ndim - 1) for term in terms), x.shape[:1])

    return total


def assert_close(found, expected, rtol=1e-9, atol=1e-11):
    assert np.shape(found) == np.shape(expected)
    np.testing.assert_allclose(found, expected, rtol, atol, equal_nan=False)


def _row_sums(array):
    return array.reshape(len(array), -1).sum(1)


def assert_gradient(compiled, places):
    """Compare with central differences, row by row, along a random direction in each argument."""
    rng = np.random.default_rng(2)
    finite = np.isfinite(compiled())
    weights = rng.uniform(0.5, 1.5, finite.shape) * finite
    slopes = compiled.gradient(weights)
    for place in places:
        arg = compiled.args[place]
        direction = rng.uniform(0.5, 1, arg.shape) * np.where((arg == 0) & (arg.ndim == 1), 1, arg)
        if arg.ndim == 3 and np.array_equal(arg, arg.swapaxes(1, 2)):
            direction = direction + direction.swapaxes(1, 2)

        def moved(step, place=place, arg=arg, direction=direction):
            args = [*compiled.args[:place], arg + step * direction, *compiled.args[place + 1 :]]
            return _row_sums(weights * np.where(finite, compiled(*args), 0))

        found = _row_sums(slopes[place] * direction)
        assert_close(found, (moved(1e-7) - moved(-1e-7)) / 2e-7, rtol=1e-4, atol=2e-5)


def assert_mean(values, expected):
    """Within five standard errors, for each element."""
    error = values.std(0) / np.sqrt(len(values))
    assert (abs(values.mean(0) - expected) <= 5 * error + 1e-9).all()


def assert_shares(events, expected):
    """Within five standard errors of the probabilities, and two events for the rarest."""
    count = len(events)
    allowed = 5 * np.sqrt(expected * np.maximum(1 - expected, 0) / count) + 2 / count
    assert (abs(events.mean(0) - expected) <= allowed).all()
