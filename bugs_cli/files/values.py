"""Named arrays as they come from a file, with their place in it."""

from dataclasses import dataclass

import numpy as np

from bugs_cli.errors import Span


@dataclass(frozen=True)
class Given:
    """A float64 array indexed as the model indexes it, with NaN for NA.

    A bare number has shape (); `c(1)` has shape (1,); the graph takes either for the other.
    """

    array: np.ndarray
    origin: str  # for messages: "seeds.dat line 2", "--set", "the data argument"
    span: Span | None = None


Values = dict[str, Given]
