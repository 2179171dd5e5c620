"""Graphs built from a few lines of a model, and their values at a chosen point."""

import numpy as np
import pytest

from bugs_cli.errors import BugsError, Source
from bugs_cli.graph.build import build_graph
from bugs_cli.inputs import load
from bugs_cli.jit.codegen.linker import link, new_memory
from bugs_cli.jit.foreign import point_to_streams
from bugs_cli.jit.interpreter import interpret
from bugs_cli.jit.ir.schedule import schedule


def build(body, dialect=None, **data):
    """`body` is the inside of the model's braces, unless it has the word model."""
    text = body if "model" in body else f"model {{ {body}\n}}"
    inputs = load(Source("m.bug", text), [data] if data else [], dialect=dialect)
    return build_graph(inputs.model, inputs.library, inputs.data, inputs.rival)


def refusal(body, dialect=None, **data):
    with pytest.raises(BugsError) as caught:
        build(body, dialect, **data)
    return caught.value.notice


def with_streams(memory, generator):
    point_to_streams(memory, generator.bit_generator)
    return memory


class State:
    """Every node's value, given those of the unknowns."""

    def __init__(self, graph, native=True, **unknowns):
        self.graph, self.generator = graph, np.random.default_rng(1)
        self.memory = with_streams(new_memory(graph.arena.values), self.generator)
        for name, value in unknowns.items():
            self.memory[graph.variables[name].cells] = value
        self.program = schedule(graph.arena.definitions)
        self.linked = link(self.program)[0] if native else None
        self.update()

    def update(self):
        if self.linked:
            self.linked(self.memory)
        else:
            interpret(self.program, self.memory, self.generator)
        return self

    def __getitem__(self, name):
        return self.memory[self.graph.variables[name].cells]


def constant(graph, name):
    """The values of a variable that the data must have decided."""
    cells = graph.variables[name].cells
    assert graph.arena.known[cells].all()
    return graph.arena.values[cells].tolist()


def parents(graph, name):
    """The unknown stochastic elements that a variable depends on."""
    above = graph.ancestors(graph.variables[name].cells.ravel())
    return {
        element
        for other, unknown in graph.unobserved().items()
        for element, cell in zip(unknown.names, unknown.cells, strict=True)
        if above[cell] and other != name
    }
