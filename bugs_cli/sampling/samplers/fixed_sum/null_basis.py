"""A sparse basis of the null space of some linear sums, with whole steps for nodes that are counts.

It starts from the unit vectors and takes in one sum at a time, by column operations. For counts
these are the steps of Euclid's algorithm, as in a Hermite normal form, so that the result is a
basis of the lattice of whole solutions.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping

Vector = dict[int, float]
_NEGLIGIBLE = 1e-9


class NullBasis:
    """Every move that keeps the sums is a combination of `vectors`.

    A vector whose number is that of a count must be taken a whole number of times.
    """

    def __init__(self, whole: list[bool], sums: Iterable[Mapping[int, float]]) -> None:
        """`whole` marks the nodes that are counts. A vector keeps the number of its first node."""
        self.whole = whole
        self.vectors: dict[int, Vector] = {k: {k: 1.0} for k in range(len(whole))}
        self._users = [{k} for k in range(len(whole))]
        sums = list(sums)
        self._ties = [0] * len(whole)
        for weights in sums:
            for node in weights:
                self._ties[node] += 1
        for weights in sums:
            self._keep(weights)

    def _keep(self, weights: Mapping[int, float]) -> None:
        """Combine the vectors until only one of them changes this sum, and then drop that one."""
        changes: Vector = defaultdict(float)
        for node, weight in weights.items():
            for k in self._users[node]:
                changes[k] += weight * self.vectors[k][node]
        least = _NEGLIGIBLE * max(map(abs, weights.values()), default=0)

        def pivot_order(k: int) -> tuple[float, ...]:
            size = abs(changes[k]) if self.whole[k] else 0
            return size, len(self.vectors[k]), self._ties[k], -abs(changes[k]), k

        while changes := {k: change for k, change in changes.items() if abs(change) > least}:
            pivot = min(changes, key=pivot_order)
            if len(changes) == 1:
                for node in self.vectors.pop(pivot):
                    self._users[node].remove(pivot)
                return
            for k in changes.keys() - {pivot}:
                times = changes[k] / changes[pivot]
                times = round(times) if self.whole[pivot] else times
                changes[k] -= times * changes[pivot]
                self._subtract(k, times, self.vectors[pivot])

    def _subtract(self, k: int, times: float, other: Vector) -> None:
        vector = self.vectors[k]
        for node, amount in other.items():
            before = vector.get(node, 0.0)
            vector[node] = before - times * amount
            self._users[node].add(k)
            if abs(vector[node]) <= _NEGLIGIBLE * abs(before):
                del vector[node]
                self._users[node].remove(k)
