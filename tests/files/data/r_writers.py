"""The text that R 4's dump, dput and write.table make of a table or an array."""

import math
import re

import numpy as np


def is_missing(value):
    return value is None or (isinstance(value, float) and math.isnan(value))


def number(value):
    """Fifteen digits, in whichever notation is shorter."""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if math.isinf(value):
        return "Inf" if value > 0 else "-Inf"
    value = float(f"{value:.15g}") + 0.0
    fixed = np.format_float_positional(value, trim="-")
    return min(fixed, np.format_float_scientific(value, trim="-", exp_digits=2), key=len)


def write_table(table, row_names=None, sep=" ", dec=".", na="NA", double=False, corner=False):
    """`table` maps names to lists. `corner` gives the row names a heading, as write.csv does."""

    def quoted(text):
        return '"' + text.replace('"', '""' if double else '\\"') + '"'

    def cell(value):
        if is_missing(value):
            return na
        return quoted(value) if isinstance(value, str) else number(value).replace(".", dec)

    columns = ([row_names] if row_names else []) + list(table.values())
    header = [""] * bool(corner and row_names) + list(table)
    return "".join(sep.join(map(cell, row)) + "\n" for row in [header, *zip(*columns, strict=True)])


def write_csv(table, row_names=None, na="NA"):
    return write_table(table, row_names, ",", ".", na, double=True, corner=True)


def write_csv2(table, row_names=None, na="NA"):
    return write_table(table, row_names, ";", ",", na, double=True, corner=True)


def string(text, quote='"'):
    for character, escape in [("\\", "\\"), (quote, quote), ("\n", "n"), ("\t", "t")]:
        text = text.replace(character, "\\" + escape)
    return quote + text + quote


def name(text):
    return text if re.fullmatch(r"[A-Za-z][\w.]*", text) else string(text, "`")


def vector(values):
    present = [value for value in values if not is_missing(value)]
    whole = all(type(value) is int for value in present)
    if whole and len(values) == len(present) > 1 and set(np.diff(values)) == {1}:
        return f"{values[0]}:{values[-1]}"

    def item(value):
        if is_missing(value):
            return "NA" if present else "NA_real_"
        if isinstance(value, str):
            return string(value)
        return f"{value}L" if whole else number(value)

    items = list(map(item, values))
    lines = (", ".join(items[start : start + 5]) for start in range(0, len(items), 5))
    return items[0] if len(items) == 1 else "c(" + ", \n".join(lines) + ")"


def array(values, labels=None):
    text = f"structure({vector(values.ravel(order='F').tolist())}, dim = {vector(values.shape)}"
    if labels:
        text += f", dimnames = list({vector(labels)}{', NULL' * (values.ndim - 1)})"
    return text + ")"


def named_list(texts):
    return "list(" + ", ".join(f"{name(key)} = {text}" for key, text in texts.items()) + ")"


def data_frame(table, row_names=None):
    members = named_list({key: vector(column) for key, column in table.items()})
    rows = vector(row_names) if row_names else f"c(NA, -{len(next(iter(table.values())))}L)"
    return f'structure({members}, class = "data.frame", row.names = {rows})'


def dump(texts):
    return "".join(f"{name(key)} <-\n{text}\n" for key, text in texts.items())
