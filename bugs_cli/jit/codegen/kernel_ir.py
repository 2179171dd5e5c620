"""Kernels as LLVM IR, vectorised by hand so that LLVM has only to select instructions.

Offsets, sizes and data reach the code as arguments, so kernels of one form share one function.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

import numpy as np

from bugs_cli.jit.codegen.prelude import literal
from bugs_cli.jit.codegen.scatter_ir import Scatter, StretchScatter
from bugs_cli.jit.ir.expressions import ONE, ZERO, Node, dependents, select, transform, walk
from bugs_cli.jit.ir.primitives import ARGUMENT, LIBM, PRIMITIVES, RANDOM, SCIPY
from bugs_cli.jit.ir.programs import Effect, Kernel
from bugs_cli.jit.ir.simplify import TESTS
from bugs_cli.jit.routines import LAST_CELL

# Too long to repeat at each use. Other formulas are written out, and so share their parts.
CALLED = ("exp", "log", "lgamma", "digamma", "mills")
_BINARY = {"add": "fadd contract", "sub": "fsub contract", "mul": "fmul contract", "div": "fdiv"}
_INTRINSICS = {"abs": "fabs", "min": "minimum", "max": "maximum"} | {
    name: name for name in ("sqrt", "floor", "trunc", "rint")
}
_MOST_ROWS_REMEMBERED = 1000
_MOST_WIDENED_COST, _MANY_ROWS = 20_000, 96
_LEAST_REPEATS = 0.4  # the share of rows that add where the last one did, for sums by stretches
_PREDICATES = {"lt": "olt", "le": "ole", "eq": "oeq"}


def _as_choice(product: Node) -> Node:
    """A product with the outcome of a test needs no arithmetic."""
    for factor, other in (product.args, product.args[::-1]):
        if factor.op in TESTS:
            return select(factor, other, ZERO)
        if factor.op == "sub" and factor.args[0] is ONE and factor.args[1].op in TESTS:
            return select(factor.args[1], ZERO, other)
    return product


def _write_out(roots: Iterable[Node]) -> list[Node]:
    """Replace each function that has a formula by that formula, except those in CALLED."""

    def expand(node: Node) -> Node:
        if node.op == "zmul":
            return _as_choice(node)
        formula = PRIMITIVES[node.op].formula if node.args and node.op not in CALLED else None
        return transform([formula(*node.args)], expand)[0] if formula else node

    return transform(roots, expand)


class _Block:
    """Straight-line code of one width. What does not vary is left to the scalar block `outer`."""

    def __init__(self, width: int, outer: _Block | None, varying: set[Node]) -> None:
        self.width, self.outer, self.varying = width, outer, varying
        self.lines: list[str] = []
        self.values: dict[Node, str] = {}
        self.truths: dict[Node, str] = {}
        self.stem = "%v" if outer else "%s"
        self.real, self.bit, self.long, self.short = map(self.typed, ("double", "i1", "i64", "i32"))
        self.suffix = f"v{width}f64" if width > 1 else "f64"

    def typed(self, element: str) -> str:
        return f"<{self.width} x {element}>" if self.width > 1 else element

    def emit(self, text: str) -> str:
        name = f"{self.stem}{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return name

    def constant(self, value: float | int) -> str:
        text = literal(value) if isinstance(value, float) else str(value)
        element = "double" if isinstance(value, float) else "i64"
        return f"splat ({element} {text})" if self.width > 1 else text

    def broadcast(self, scalar: str, element: str) -> str:
        assert self.outer
        if self.width == 1:
            return scalar
        vector = self.typed(element)
        one = self.outer.emit(f"insertelement {vector} poison, {element} {scalar}, i32 0")
        return self.outer.emit(
            f"shufflevector {vector} {one}, {vector} poison, {self.short} zeroinitializer"
        )

    def compute(self, roots: Iterable[Node]) -> None:
        for node in walk(*roots, stop=lambda n: n in self.values or self.is_outer(n)):
            if node not in self.values and node not in self.truths and not self.is_outer(node):
                (self.truths if node.op in TESTS else self.values)[node] = self.operation(node)

    def is_outer(self, node: Node) -> bool:
        return self.outer is not None and node not in self.varying

    def value(self, node: Node) -> str:
        if node not in self.values:
            if self.outer and self.is_outer(node):
                self.outer.compute([node])
                self.values[node] = self.broadcast(self.outer.value(node), "double")
            else:
                test = f"{self.bit} {self.truths[node]}"
                self.values[node] = self.choose(test, self.constant(1.0), self.constant(0.0))
        return self.values[node]

    def truth(self, node: Node) -> str:
        if node.op == "seam":
            return self.truth(node.args[0])
        if node not in self.truths:
            self.truths[node] = self.emit(
                f"fcmp une {self.real} {self.value(node)}, {self.constant(0.0)}"
            )
        return f"{self.bit} {self.truths[node]}"

    def logical(self, op: str, node: Node) -> str:
        a, b = map(self.truth, node.args)
        return self.emit(f"{op} {a}, {b.split()[-1]}")

    def choose(self, test: str, yes: str, no: str) -> str:
        return self.emit(f"select {test}, {self.real} {yes}, {self.real} {no}")

    def call(self, name: str, args: Iterable[str], first: str = "", last: str = "") -> str:
        passed = [first, *(f"{self.real} {arg}" for arg in args), last]
        return self.emit(f"call {self.real} @{name}({', '.join(filter(None, passed))})")

    def leaf(self, node: Node) -> str:
        assert node.number is not None
        return self.constant(node.number)

    def operation(self, node: Node) -> str:
        op, real = node.op, self.real
        if not node.args:
            return self.leaf(node)
        if op == "select":
            return self.choose(self.truth(node.args[0]), *map(self.value, node.args[1:]))
        if op in ("and", "or"):
            return self.logical(op, node)
        if op == "not":
            return self.emit(f"fcmp oeq {real} {self.value(node.args[0])}, {self.constant(0.0)}")
        args = list(map(self.value, node.args))
        if op in _BINARY:
            return self.emit(f"{_BINARY[op]} {real} {args[0]}, {args[1]}")
        if op in _PREDICATES:
            return self.emit(f"fcmp {_PREDICATES[op]} {real} {args[0]}, {args[1]}")
        if op in _INTRINSICS:
            return self.call(f"llvm.{_INTRINSICS[op]}.{self.suffix}", args)
        if op in LIBM or (op in ("exp", "log") and self.width == 1):
            return self.call(op, args)
        if op in CALLED:
            return self.call(f"formula.{op}.{self.width}", args)
        if op in SCIPY:
            return self.call(f"scipy.{op}", args, last="i32 0")
        if op == "neg":
            return self.emit(f"fneg {real} {args[0]}")
        if op == "zmul":
            product = self.emit(f"fmul {real} {args[0]}, {args[1]}")
            neither_zero = self.logical("and", node)
            return self.choose(f"{self.bit} {neither_zero}", product, self.constant(0.0))
        return args[0] if op in ("seam", "opaque", "abrupt") else self.bit_operation(op, args[0])

    def bit_operation(self, op: str, x: str) -> str:
        def on_bits(value: str, *steps: tuple[str, int]) -> str:
            bits = self.emit(f"bitcast {self.real} {value} to {self.long}")
            for instruction, operand in steps:
                bits = self.emit(f"{instruction} {self.long} {bits}, {self.constant(operand)}")
            return self.emit(f"bitcast {self.long} {bits} to {self.real}")

        bias = self.constant(2.0**52 + 1023)  # whole numbers from 2^52 up sit in the lowest bits
        if op == "power_of_2":
            return on_bits(self.emit(f"fadd {self.real} {x}, {bias}"), ("shl", 52))
        if op == "mantissa":
            return on_bits(x, ("and", (1 << 52) - 1), ("or", 1023 << 52))
        biased = on_bits(x, ("lshr", 52), ("or", (1023 + 52) << 52))
        return self.emit(f"fsub {self.real} {biased}, {bias}")


@cache
def formula_function(op: str, width: int) -> str:
    formula = PRIMITIVES[op].formula
    assert formula
    block = _Block(width, None, set())
    block.values[ARGUMENT] = "%x"
    (result,) = _write_out([formula(ARGUMENT)])
    block.compute([result])
    head = f"define internal {block.real} @formula.{op}.{width}({block.real} %x) nounwind {{"
    return "\n".join([head, *block.lines, f"ret {block.real} {block.value(result)}", "}"])


class _KernelBlock(_Block):
    def __init__(self, width: int, outer: _KernelBlock | None, varying: set[Node]) -> None:
        super().__init__(width, outer, varying)
        self.top: _KernelBlock = outer or self
        self.arguments: list[Any] = []
        self.places: dict[tuple[Node, str], tuple[str, str]] = {}

    def argument(self, kind: str, value: Any) -> str:
        top = self.top
        at = top.emit(f"getelementptr i64, ptr %args, i64 {len(top.arguments)}")
        top.arguments.append(value)
        return top.emit(f"load {kind}, ptr {at}")

    def column(self, array: np.ndarray) -> str:
        """A pointer to the current row of an array, padded so that whole vectors can be read."""
        start = self.argument("ptr", array)
        element = "double" if array.dtype == float else "i32"
        return self.emit(f"getelementptr {element}, ptr {start}, i64 %row")

    def place(self, leaf: Node, base: str = "%memory") -> tuple[str, str]:
        """("one" or "run", a pointer into memory), or ("list", a pointer to offsets)."""
        if (leaf, base) not in self.places:
            offsets = leaf.array
            if not leaf.shape or is_run(offsets):
                first = self.argument("i64", int(offsets.flat[0]))
                at = self.top.emit(f"getelementptr double, ptr {base}, i64 {first}")
                if leaf.shape:
                    at = self.emit(f"getelementptr double, ptr {at}, i64 %row")
                self.places[leaf, base] = "run" if leaf.shape else "one", at
            else:
                self.places[leaf, base] = "list", self.column(offsets)
        return self.places[leaf, base]

    def gather(self, offsets: str) -> str:
        at = self.emit(f"getelementptr double, ptr %memory, {self.short} {offsets}")
        if self.width == 1:
            return self.emit(f"load double, ptr {at}")
        pointers = f"{self.typed('ptr')} {at}, i32 8, {self.bit} splat (i1 true)"
        return self.call(
            f"llvm.masked.gather.{self.suffix}.v{self.width}p0", ["zeroinitializer"], pointers
        )

    def safe_offsets(self, offset: str) -> str:
        at = self.top.emit(f"getelementptr double, ptr %memory, i64 {LAST_CELL}")
        most = self.top.emit(f"load double, ptr {at}")
        most = self.broadcast(most, "double") if self.outer else most
        for predicate, limit in (("oge", self.constant(0.0)), ("ole", most)):
            inside = self.emit(f"fcmp {predicate} {self.real} {offset}, {limit}")
            offset = self.choose(f"{self.bit} {inside}", offset, most)
        return self.emit(f"fptosi {self.real} {offset} to {self.short}")

    def operation(self, node: Node) -> str:
        if node.op == "pick":
            return self.gather(self.safe_offsets(self.value(node.args[0])))
        if node.op in RANDOM:
            at = self.emit(f"getelementptr ptr, ptr %memory, i64 {int(node.args[0].array)}")
            stream = self.emit(f"load ptr, ptr {at}")
            return self.call(f"draw_{node.op}", map(self.value, node.args[1:]), f"ptr {stream}")
        return super().operation(node)

    def leaf(self, node: Node) -> str:
        if node.number is not None:
            plain = not 16 < abs(node.number) < float("inf") and not node.number * 2 % 1 > 0
            return self.constant(node.number) if plain else self.argument("double", node.number)
        kind, at = ("run", self.column(node.array)) if node.op == "const" else self.place(node)
        if kind == "list":
            return self.gather(self.emit(f"load {self.short}, ptr {at}, align 4"))
        return self.emit(f"load {self.real}, ptr {at}, align 8")


def is_run(offsets: np.ndarray) -> bool:
    return offsets[-1] - offsets[0] == len(offsets) - 1 and bool((offsets[1:] > offsets[:-1]).all())


def _update(lines: list[str], name: str, at: str, mode: str, value: str) -> None:
    if mode == "add":
        lines += [
            f"{name}.old = load double, ptr {at}",
            f"{name}.new = fadd double {name}.old, {value}",
        ]
    lines.append(f"store double {name + '.new' if mode == 'add' else value}, ptr {at}")


def _lanes(kernel: Kernel, nodes: Iterable[Node], widest: int) -> int:
    """A logarithm is one long chain of operations, so several vectors are taken through it at once.

    That needs enough rows, and a kernel that stays quick to compile. The chain of an exponential
    is shorter, so it takes more rows to repay the compiling.
    """
    chained = CALLED if kernel.rows >= _MANY_ROWS else ("log", "lgamma")
    if any(node.op in chained for node in nodes):
        for lanes in (4 * widest, 2 * widest):
            is_filled = -kernel.rows % lanes <= kernel.rows // 2
            if is_filled and lanes * kernel.row_cost <= _MOST_WIDENED_COST:
                return lanes
    return 4 if kernel.rows <= 4 else widest


class _Loop:
    """The loop over rows, a vector at a time, with an inner loop for scattered writes."""

    def __init__(
        self, kernel: Kernel, widest: int, is_whole: bool, partial: tuple[int, ...] | None = None
    ) -> None:
        """`is_whole` says that it runs on many rows at a time, and not on short segments."""
        self.kernel, self.partial = kernel, partial
        nodes = _write_out(kernel.nodes)
        self.effects = kernel.with_nodes(nodes).effects
        everything = walk(*nodes)
        sources = [n for n in everything if n.shape or n.op in RANDOM]
        if kernel.sequential:
            sources += filter(self.may_be_overwritten, everything)
        varying = dependents(nodes, sources)
        scalar = any(n.op in RANDOM or n.op in LIBM or n.op in SCIPY for n in varying)
        narrow = scalar or kernel.sequential or kernel.rows <= 2
        self.width = 1 if narrow else _lanes(kernel, varying if is_whole else (), widest)
        self.before = _KernelBlock(1, None, set())
        self.body = _KernelBlock(self.width, self.before, varying)
        self.phis: list[str] = []
        self.scatters: dict[bytes, Scatter] = {}  # by the rows that write where the last one did
        self.after: list[str] = []

    def may_be_overwritten(self, node: Node) -> bool:
        """Whether an earlier row can change what a node reads, so that each row must reload it."""
        if node.op != "cell" or node.shape:
            return node.op == "pick"
        return any(e.target.op == "pick" or node.array in e.target.array for e in self.effects)

    def text(self) -> str:
        body, width = self.body, self.width
        places = [e.target.args[0] for e in self.effects if e.target.op == "pick"]
        body.compute([*(e.value for e in self.effects), *places])
        values = [body.value(e.value) for e in self.effects]
        if width > 1:
            steps = ", ".join(f"i64 {lane}" for lane in range(width))
            body.lines += [
                "%left = sub i64 %end, %row",
                f"%left.one = insertelement {body.long} poison, i64 %left, i32 0",
                f"%left.all = shufflevector {body.long} %left.one, {body.long} poison, "
                f"{body.short} zeroinitializer",
                f"%mask = icmp slt {body.long} <{steps}>, %left.all",
            ]
        for number, (effect, value) in enumerate(zip(self.effects, values, strict=True)):
            base = "%sums" if number in (self.partial or ()) else "%memory"
            self.write(f"%e{number}", effect, value, base)
        sums = "" if self.partial is None else ", ptr %sums"
        return "\n".join(
            [
                f"(ptr %memory, ptr %args, i64 %first, i64 %end{sums}) nounwind {{\nentry:",
                *self.before.lines,
                "br label %loop\nloop:\n%row = phi i64 [%first, %entry], [%row.next, %latch]",
                *self.phis,
                *body.lines,
                *(line for scatter in self.scatters.values() for line in scatter.loop()),
                "br label %latch",
                f"latch:\n%row.next = add i64 %row, {width}\n%more = icmp slt i64 %row.next, %end",
                f"br i1 {'%more' if self.kernel.rows > 1 else 'false'}, label %loop, label %done",
                "done:",
                *self.after,
                "ret void\n}",
            ]
        )

    def write(self, name: str, effect: Effect, value: str, base: str) -> None:
        body, real, mode = self.body, self.body.real, effect.mode
        if effect.target.op == "pick":
            offsets = body.safe_offsets(body.value(effect.target.args[0]))
            kind, at = "list", self.spill(body.short, offsets)
        else:
            kind, at = body.place(effect.target, base)
        if kind == "one" and mode == "add" and self.kernel.rows > 1 and not self.kernel.sequential:
            self.reduce(name, at, value)
        elif kind == "list":
            lines, lane = body.lines, "0"
            if self.width > 1:
                scatter = self.scatter_for(effect, at)
                lines, lane, value = scatter.lines, scatter.lane, scatter.summed(value)
            buffer = self.spill(real, value)
            lines += [
                f"{name}.from = getelementptr double, ptr {buffer}, i64 {lane}",
                f"{name}.value = load double, ptr {name}.from",
                f"{name}.entry = getelementptr i32, ptr {at}, i64 {lane}",
                f"{name}.offset = load i32, ptr {name}.entry",
                f"{name}.at = getelementptr double, ptr {base}, i32 {name}.offset",
            ]
            _update(lines, name, f"{name}.at", mode, f"{name}.value")
        elif self.width == 1:
            _update(body.lines, name, at, mode, value)
        else:
            assert kind == "run"
            if mode == "add":
                old = body.emit(f"load {real}, ptr {at}, align 8")
                value = body.emit(f"fadd {real} {value}, {old}")
            operands = f"{real} {value}, ptr {at}, i32 8, {body.bit} %mask"
            body.lines.append(f"call void @llvm.masked.store.{body.suffix}.p0({operands})")

    def scatter_for(self, effect: Effect, offsets: str) -> Scatter:
        key = b""
        if effect.target.op == "cell" and all(other.mode == "add" for other in self.effects):
            repeats = np.diff(effect.target.array) == 0
            key = repeats.tobytes() if repeats.mean() >= _LEAST_REPEATS else key
        if key not in self.scatters:
            name = f"lanes{len(self.scatters)}"
            emit = self.body.emit
            self.scatters[key] = (
                StretchScatter(name, self.width, emit, offsets)
                if key
                else Scatter(name, self.width)
            )
        return self.scatters[key]

    def spill(self, kind: str, value: str) -> str:
        buffer = self.before.emit(f"alloca {kind}")
        self.body.lines.append(f"store {kind} {value}, ptr {buffer}")
        return buffer

    def reduce(self, name: str, at: str, value: str) -> None:
        body, real = self.body, self.body.real
        self.phis.append(f"{name} = phi {real} [zeroinitializer, %entry], [{name}.next, %latch]")
        if self.width == 1:
            body.lines.append(f"{name}.next = fadd contract double {name}, {value}")
            return _update(self.after, name, at, "add", f"{name}.next")
        added = body.emit(f"fadd contract {real} {name}, {value}")
        body.lines.append(f"{name}.next = select {body.bit} %mask, {real} {added}, {real} {name}")
        summed = f"@llvm.vector.reduce.fadd.{body.suffix}(double -0.0, {real} {name}.next)"
        self.after.append(f"{name}.sum = call reassoc double {summed}")
        _update(self.after, name, at, "add", f"{name}.sum")


def _written(
    rows: int, effects: tuple[Effect, ...], sequential: bool, widest: int, is_whole: bool
) -> tuple[str, list[Any]]:
    loop = _Loop(Kernel(rows, effects, sequential), widest, is_whole)
    return loop.text(), loop.before.arguments


# When a small model is built again with other data, the kernels that hold none are the same.
_remembered = lru_cache(maxsize=256)(_written)


def chunk_function(kernel: Kernel, widest: int, partial: tuple[int, ...]) -> tuple[str, list[Any]]:
    """A function with a further argument, the sums to which the `partial` effects add."""
    loop = _Loop(kernel, widest, True, partial)
    return loop.text(), loop.before.arguments


def kernel_function(kernel: Kernel, widest: int, is_whole: bool) -> tuple[str, list[Any]]:
    """The text of a function after its name, and the arguments to run it with."""
    written = _remembered if kernel.rows <= _MOST_ROWS_REMEMBERED else _written
    return written(kernel.rows, kernel.effects, kernel.sequential, widest, is_whole)
