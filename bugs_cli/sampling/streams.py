"""The state of random streams as an array, for a snapshot."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np


def stream_words(streams: Sequence[np.random.SFC64]) -> np.ndarray:
    states = [stream.state for stream in streams]
    words = [[*s["state"]["state"], s["has_uint32"], s["uinteger"]] for s in states]
    return np.array([[int(word) for word in row] for row in words], np.uint64)


def set_streams(streams: Sequence[np.random.SFC64], rows: np.ndarray) -> None:
    for stream, words in zip(streams, rows, strict=True):
        stream.state = {
            "bit_generator": "SFC64",
            "state": {"state": words[:4]},
            "has_uint32": int(words[4]),
            "uinteger": int(words[5]),
        }
