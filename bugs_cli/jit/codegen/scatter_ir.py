"""The inner loops by which a kernel writes the lanes of a vector to scattered cells.

In the kernel's loop, `%left` is the number of rows to come and `%mask` marks their lanes.
"""

from __future__ import annotations

from collections.abc import Callable


class Scatter:
    """Runs `lines` for each lane."""

    def __init__(self, name: str, width: int) -> None:
        self.name, self.width, self.lane = name, width, f"%{name}.lane"
        self.lines: list[str] = []

    def summed(self, value: str) -> str:
        """The vector whose lanes are to be written."""
        return value

    def _around(self, state: str, first: str, before: list[str], after: list[str]) -> list[str]:
        """A loop whose `state` begins as `first`, and goes on as `.next` while `.more` holds."""
        name = self.name
        return [
            f"br label %{name}.in\n{name}.in:\nbr label %{name}\n{name}:",
            f"{state} = phi i64 [{first}, %{name}.in], [%{name}.next, %{name}]",
            *before,
            *self.lines,
            *after,
            f"br i1 %{name}.more, label %{name}, label %{name}.out\n{name}.out:",
        ]

    def loop(self) -> list[str]:
        own = f"%{self.name}"
        step = [
            f"{own}.count = call i64 @llvm.smin.i64(i64 %left, i64 {self.width})",
            f"{own}.next = add i64 {self.lane}, 1",
            f"{own}.more = icmp slt i64 {own}.next, {own}.count",
        ]
        return self._around(self.lane, "0", [], step)


class StretchScatter(Scatter):
    """Adds only once for each stretch of lanes with one cell, as when data are sorted by group.

    Additions to one cell would each wait for the last. A segmented prefix sum leaves the total of
    a stretch in its last lane.
    """

    def __init__(self, name: str, width: int, emit: Callable[[str], str], offsets: str) -> None:
        super().__init__(name, width)
        self._emit, flags = emit, self._typed("i1")
        cells = emit(f"load {self._typed('i32')}, ptr {offsets}, align 4")
        same = emit(f"icmp eq {self._typed('i32')} {cells}, {self._shifted('i32', cells, 1)}")
        same = emit(f"and {flags} {same}, %mask")
        joined, rows = (self._bits(mask) for mask in (same, "%mask"))
        self._ends = emit(f"xor i64 {rows}, {emit(f'lshr i64 {joined}, 1')}")
        self._reaches = {1: same}  # by a distance, the lanes whose stretch goes that far back
        while 2 * (distance := max(self._reaches)) < width:
            same = emit(f"and {flags} {same}, {self._shifted('i1', same, distance)}")
            self._reaches[2 * distance] = same

    def _typed(self, element: str) -> str:
        return f"<{self.width} x {element}>"

    def _bits(self, mask: str) -> str:
        packed = self._emit(f"bitcast {self._typed('i1')} {mask} to i{self.width}")
        return self._emit(f"zext i{self.width} {packed} to i64")

    def _shifted(self, element: str, vector: str, distance: int) -> str:
        """Each lane gets the one that is this far before it, or else 0."""
        kind, width = self._typed(element), self.width
        lanes = ", ".join(f"i32 {width - distance + lane}" for lane in range(width))
        chosen = f"{self._typed('i32')} <{lanes}>"
        return self._emit(f"shufflevector {kind} zeroinitializer, {kind} {vector}, {chosen}")

    def summed(self, value: str) -> str:
        real, flags = self._typed("double"), self._typed("i1")
        for distance, reaches in self._reaches.items():
            more = self._emit(f"fadd {real} {value}, {self._shifted('double', value, distance)}")
            value = self._emit(f"select {flags} {reaches}, {real} {more}, {real} {value}")
        return value

    def loop(self) -> list[str]:
        own = f"%{self.name}"
        lowest = [f"{self.lane} = call i64 @llvm.cttz.i64(i64 {own}.ends, i1 true)"]
        step = [
            f"{own}.less = sub i64 {own}.ends, 1",
            f"{own}.next = and i64 {own}.ends, {own}.less",
            f"{own}.more = icmp ne i64 {own}.next, 0",
        ]
        return self._around(f"{own}.ends", self._ends, lowest, step)
