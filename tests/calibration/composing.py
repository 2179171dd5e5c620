"""A model from motifs and a seed, and data drawn from it."""

import re
from typing import NamedTuple

import numpy as np
from small_graphs import build

from bugs_cli.files.data.writing import format_list
from bugs_cli.jit.codegen.linker import new_memory
from bugs_cli.jit.interpreter import interpret
from bugs_cli.jit.ir.definitions import Definitions
from bugs_cli.jit.routines import SIDE_STREAM
from bugs_cli.posterior.forward import forward_draws
from bugs_cli.posterior.logic import Logic
from calibration.motifs import MOTIFS, UNITS

_FITTED_ONLY = re.compile(r"\[\[(.*?\))\]\]")
LOOPS = {"k": "3", "j": "G", "i": "N"}
# Choosing among data sets by the data alone leaves the ranks uniform.
LARGEST_DATUM, MOST_DRAWS = 1e3, 200


class Recipe(NamedTuple):
    """`parts` has, for each unconnected part of the model, the motifs that it must include."""

    seed: int
    parts: tuple[tuple[str, ...], ...] = ((),)


class Composed:
    def __init__(self, recipe):
        self.recipe, self.rng = recipe, np.random.default_rng(recipe.seed)
        self.uses = []  # each use of a motif; its place here is the suffix of its names
        self.statements = []
        self.origin, self.unit = UNITS["plain units"]
        self.covariates = _covariates(self.rng)
        for wanted in recipe.parts:
            self._add_part(list(wanted))

    @property
    def motifs(self):
        return sorted({motif.name for motif in self.uses})

    def motif_of(self, name):
        return self.uses[int(name.rpartition("_")[2])]

    def _choose(self, kinds, wanted):
        if found := [name for name in wanted if MOTIFS[name].kind in kinds]:
            wanted.remove(found[0])
            return MOTIFS[found[0]]
        options = [motif for motif in MOTIFS.values() if motif.kind in kinds]
        weights = np.array([motif.weight for motif in options])
        return options[self.rng.choice(len(options), p=weights / weights.sum())]

    def _use(self, motif, wanted, eta, target=""):
        suffix = f"_{len(self.uses)}"
        self.uses.append(motif)
        text = motif.text.replace("@", suffix).replace("$", target).replace("eta[", f"{eta}[")
        for line in map(str.strip, text.splitlines()):
            if slot := re.fullmatch(r"<(\w+) (\w+)>", line):
                self._use(self._choose([slot[1]], wanted), wanted, eta, slot[2])
            else:
                self.statements.append(_in_loops(line))
        return motif.adds.replace("@", suffix)

    def _add_part(self, wanted):
        eta, kinds = f"eta{len(self.uses)}", [MOTIFS[name].kind for name in wanted]
        count = max(self.rng.choice([1, 2, 3], p=[0.25, 0.5, 0.25]), kinds.count("addend"))
        adds = [self._use(self._choose(["addend"], wanted), wanted, eta) for _ in range(count)]
        self.statements.append(_in_loops(f"{eta}[i] <- {' + '.join(adds)}"))
        responses = kinds.count("measured") + kinds.count("response")
        for _ in range(max(responses, 1 + (self.rng.random() < 0.2))):
            self._use(self._choose(["measured", "response"], wanted), wanted, eta)
        # A motif that fills a slot needs one that has the slot.
        left = {MOTIFS[name].kind for name in wanted}
        if "location" in left:
            self._use(self._choose(["response"], wanted), wanted, eta)
        if left & {"precision", "level"} or ("units" in left and not self.is_measured):
            self._use(self._choose(["measured"], wanted), wanted, eta)
        if self.is_measured and not any(motif.kind == "units" for motif in self.uses):
            self.uses.append(self._choose(["units"], wanted))
            self.origin, self.unit = UNITS[self.uses[-1].name]

    @property
    def is_measured(self):
        return any(motif.kind == "measured" for motif in self.uses)

    def text(self, statements=None):
        body = "".join(f"  {line}\n" for line in statements or self.statements)
        return "model {\n" + _FITTED_ONLY.sub(r"\1", body) + "}\n"

    def constants(self):
        words = set(re.findall(r"\w+", self.text()))
        every = {**self.covariates, "origin": self.origin, "unit": self.unit}
        return {name: value for name, value in every.items() if name in words}

    def in_units(self, name):
        return name.startswith("raw") or (
            name.startswith("y_") and self.motif_of(name).kind == "measured"
        )

    def data_sets(self, rng):
        """Pairs of data and the true value of every variable."""
        body = _FITTED_ONLY.sub("", "\n".join(self.statements))
        graph = build(body, "winbugs", **self.constants())
        logic = Logic(graph)
        draws = forward_draws(logic, graph.plates, SIDE_STREAM)
        program = Definitions.sorted([*logic.definitions, *draws]).program()
        own = {name: v for name, v in graph.variables.items() if re.search(r"_\d+$", name)}
        for _ in range(MOST_DRAWS):
            memory = new_memory(graph.arena.values)
            interpret(program, memory, rng)
            truth = {name: memory[variable.cells] for name, variable in own.items()}
            observed = {name: value for name, value in truth.items() if name.startswith("y")}
            if all(self._is_moderate(*item) for item in observed.items()):
                yield {**self.constants(), **self._observe(observed, rng)}, truth

    def _is_moderate(self, name, value):
        value = (value - self.origin) / self.unit if self.in_units(name) else value
        return (np.abs(value) < LARGEST_DATUM).all()

    def _observe(self, drawn, rng):
        data = {}
        for place, motif in enumerate(self.uses):
            suffix = f"_{place}"
            own = {
                n.removesuffix(suffix): np.array(v) for n, v in drawn.items() if n.endswith(suffix)
            }
            if motif.observe:
                motif.observe(own, rng)
            data |= {name + suffix: value for name, value in own.items()}
        return data

    def as_file(self, data, remarks):
        """The model with its data pasted below it, as `pybugs run` reads it."""
        heading = "".join(f"# {line}\n" for line in [*remarks, f"motifs: {', '.join(self.motifs)}"])
        return f"{heading}{self.text()}\n# Data\n{format_list(data)}"


def _in_loops(line):
    for index, end in LOOPS.items():
        if re.search(rf"\b{index}\b", line) and f"for ({index} " not in line:
            line = f"for ({index} in 1:{end}) {{ {line} }}"
    return line


def _covariates(rng):
    rows, groups = int(rng.choice([9, 15, 24])), int(rng.integers(4, 7))
    return {
        "N": rows,
        "G": groups,
        "x": rng.normal(size=rows).round(2),
        "X": (rng.normal(size=(rows, 3)) / 2).round(2),
        "g": rng.permutation(rows) % groups + 1,
        "h": rng.permutation(rows) % 3 + 1,
        "dose": np.array([0, 0.5, 1, 2, 4, 8])[rng.permutation(rows) % 6],
        "year": 1995 + rng.permutation(rows) % 11,
        "times": np.arange(groups),
        # A ring of four areas, and a pair.
        "adj": [2, 4, 1, 3, 2, 4, 1, 3, 6, 5],
        "num": [2, 2, 2, 2, 1, 1],
        "links": [0.5] * 8 + [1, 1],
        "spreads": [0.25] * 4 + [0.5, 0.5],
        "hours": [1, 4, 9],
        "R": [[1.5, 0.3], [0.3, 2.0]],
        "zeros": [0, 0],
        "thirds": np.full(3, 1 / 3),
        "threes": [3, 3, 3],
    }
