"""Random tables and arrays, written as R writes them, are read back as they were."""

from functools import partial
from random import Random

import numpy as np
import pytest
from files.data import r_writers as r
from numpy.testing import assert_array_equal

from bugs_cli.errors import BugsError, Source
from bugs_cli.inputs import load

PIECES = [
    *("#", "#7c", "# ", "#N/A", '"', '""', "'", "`", ",", ";", "|", " ", "\t", "\n", "\\n", "\\ "),
    *("\u201cyes\u201d", "\u201c", "\u2019", "\u2013", "\u00e9", "NA", "END", "3", "2,5", "1.5"),
    *("x", "y", "z", "list(x = 1)", "y[]", "a <- 2", "a=1", "(", ")", "c(", "{", "model {", "oak"),
]
ROUNDS = 50
LABEL_NAMES = ["site", "my notes", "#", "a,b", 'the "id"', "Y"]
WRITERS = {
    "write.csv": r.write_csv,
    "write.csv2": r.write_csv2,
    "write.table": r.write_table,
    "write.table with tabs": partial(r.write_table, sep="\t"),
    "write.table with commas": partial(r.write_table, sep=","),
    "dput": lambda table, names, na: r.data_frame(table, names) + "\n",
    "dump": lambda table, names, na: r.dump({"d": r.data_frame(table, names)}),
    "dump of columns": lambda table, *_, na: r.dump({k: r.vector(v) for k, v in table.items()}),
}


def label(rng):
    return "".join(rng.choices(PIECES, k=rng.randint(1, 3)))


def numbers(rng, count):
    draw = rng.choice(
        [
            lambda: rng.randint(-3, 2000),
            lambda: rng.random() < 0.5,
            lambda: round(rng.gauss(0, 30), rng.choice([0, 1, 2, 4])),
            lambda: float(f"{rng.gauss(0, 1):.5f}e{rng.randint(-12, 12)}"),
            partial(next, iter(range(1, count + 1))),
        ]
    )
    share = rng.choice([0, 0, 0.3, 1])
    return [None if rng.random() < share else draw() for _ in range(count)]


def random_table(rng):
    """The table, its row names, and how it spells a missing value."""
    rows = rng.randint(1, 7)
    columns = [(name, numbers(rng, rows)) for name in "xyz"[: rng.randint(1, 3)]]
    for name in rng.sample(LABEL_NAMES, rng.randint(0, 2)):
        share = rng.choice([0, 0, 0.5, 1])
        columns.append((name, [None if rng.random() < share else label(rng) for _ in range(rows)]))
    rng.shuffle(columns)
    counting = [str(row + 1) for row in range(rows)]
    names = rng.choice([None, counting, [label(rng) + row for row in counting]])
    return dict(columns), names, rng.choice(["NA", ""])


def read(text, names):
    model = "".join(f"first.{name} <- {name}[1]\n" for name in names)
    return load(Source("m", f"model {{ {model} }}"), [Source("d", text)]).data


def is_ambiguous(table, names, na, writer):
    """The files that other tables would give too."""
    if na or not writer.startswith("write"):
        return False
    if not names:
        return any(all(cell is None for cell in row) for row in zip(*table.values(), strict=True))
    return "table" in writer and all(cell is None for cell in list(table.values())[-1])


@pytest.mark.parametrize("writer", WRITERS)
def test_tables(writer):
    rng, exact = Random(writer), 0
    for _ in range(ROUNDS):
        table, names, na = random_table(rng)
        text, used = WRITERS[writer](table, names, na=na), table.keys() & set("xyz")
        try:
            found = read(text, used)
        except BugsError as error:
            assert is_ambiguous(table, names, na, writer), f"{error}\n{text}"
            continue
        rows = list(zip(*table.values(), strict=True))
        while not (na or names) and writer.startswith("write") and set(rows[-1]) == {None}:
            rows.pop()  # empty lines at the end of a file are no rows
        for name in used:
            assert name in found, text
            expected = np.array(table[name][: len(rows)], float)
            assert_array_equal(found[name].array.ravel(), expected, text)
        exact += 1
    assert exact > 0.7 * ROUNDS


@pytest.mark.parametrize("form", ["dump", "dput", "dump of a list"])
def test_arrays(form):
    rng = Random(form)
    for _ in range(30):
        shape = [rng.randint(1, 4) for _ in range(rng.randint(1, 4))]
        values = np.array(numbers(rng, int(np.prod(shape))), object).reshape(shape)
        labels = rng.choice([None, [label(rng) for _ in range(shape[0])]])
        texts = {"note": r.vector([label(rng), label(rng)]), "Y": r.array(values, labels)}
        text = {
            "dump": r.dump(texts),
            "dput": r.named_list(texts),
            "dump of a list": r.dump({"d": r.named_list(texts)}),
        }[form]
        assert_array_equal(read(text, "Y")["Y"].array, values.astype(float), text)
