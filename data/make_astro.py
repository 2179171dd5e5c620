"""Simulate the data of astro10.bug: python data/make_astro.py > data/astro.dat

MacKay's own points were not published. These follow his description: two populations of 50,
three terms each in the curve and in the log precision, and an offset of 3. The coefficients
are a choice made here.
"""

import textwrap

import numpy as np
from numpy.polynomial.legendre import legval

SEED = 1995
EACH = 50
DY = 3.0
W = (1.5, 2.5, 1.5)
B = (-0.6, 1.0, -0.7)


def simulate() -> dict[str, np.ndarray]:
    random = np.random.RandomState(SEED)  # the one generator whose stream numpy never changes
    x = random.uniform(-1, 1, 2 * EACH).round(4)
    mean = legval(x, W) + np.repeat([0, DY], EACH)
    return {"x": x, "t": random.normal(mean, np.exp(-legval(x, B) / 2))}


def vector(name: str, values: np.ndarray) -> str:
    numbers = ", ".join(f"{value:.4f}" for value in values)
    return f"  {name} = c(\n{textwrap.indent(textwrap.fill(numbers, 88), '    ')})"


if __name__ == "__main__":
    print("list(\n" + ",\n".join(vector(*item) for item in simulate().items()) + "\n)")
