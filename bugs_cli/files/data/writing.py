"""Named arrays as text that the BUGS programs, R and pybugs read back exactly."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

_PER_LINE = 6


def format_list(values: Mapping[str, ArrayLike]) -> str:
    """A BUGS list: arrays are filled by row, and numbers are spelt as OpenBUGS needs them."""
    entries = []
    for name, value in values.items():
        array = np.asarray(value, dtype=float)
        text = _vector(array, array.ravel())
        if array.ndim > 1:
            text = f"structure(.Data = {text}, .Dim = {_dimensions(array)})"
        entries.append(f"  {name} = {text}")
    return "list(\n" + ",\n".join(entries) + "\n)\n"


def format_dump(values: Mapping[str, ArrayLike]) -> str:
    """An R dump: arrays are filled by column, under `.Dim` because JAGS ignores `dim`."""
    entries = []
    for name, value in values.items():
        array = np.asarray(value, dtype=float)
        text = _vector(array, array.ravel(order="F"))
        if array.ndim > 1:
            text = f"structure({text}, .Dim = {_dimensions(array)})"
        entries.append(f"`{name}` <- {text}\n")
    return "".join(entries)


def _dimensions(array: np.ndarray) -> str:
    return f"c({', '.join(map(str, array.shape))})"


def _vector(array: np.ndarray, flat: np.ndarray) -> str:
    numbers = [_number(number) for number in flat.tolist()]
    if not array.ndim:
        return numbers[0]
    if not numbers:
        return "numeric(0)"
    lines = (
        ", ".join(numbers[start : start + _PER_LINE]) for start in range(0, len(numbers), _PER_LINE)
    )
    return "c(" + ",\n    ".join(lines) + ")"


def _number(number: float) -> str:
    if math.isnan(number):
        return "NA"
    if math.isinf(number):
        return "Inf" if number > 0 else "-Inf"
    digits, _, exponent = repr(number).partition("e")
    if not exponent:
        return digits.removesuffix(".0")
    return f"{digits if '.' in digits else digits + '.0'}E{int(exponent)}"
