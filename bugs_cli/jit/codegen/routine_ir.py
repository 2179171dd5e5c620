"""Routines as LLVM IR. Each local is a stack slot, which LLVM then keeps in a register."""

from __future__ import annotations

import ast
import inspect
from collections import Counter
from typing import Any, NamedTuple

from bugs_cli.jit.blas import Fortran
from bugs_cli.jit.codegen.kernel_ir import formula_function
from bugs_cli.jit.codegen.prelude import literal
from bugs_cli.jit.routines import WIDTH, Routine

LANES = f"<{WIDTH} x double>"
IR_TYPES = {"int": "i64", "float": "double", "bool": "i1", "lanes": LANES, "None": "void"}
_ARITHMETIC = {
    ast.Add: ("add nsw", "fadd contract"),
    ast.Sub: ("sub nsw", "fsub contract"),
    ast.Mult: ("mul nsw", "fmul contract"),
    ast.Div: ("", "fdiv"),
    ast.FloorDiv: ("sdiv", ""),  # of numbers that are not negative
    ast.Mod: ("srem", ""),
    ast.BitAnd: ("and", ""),
    ast.RShift: ("ashr", ""),
    ast.LShift: ("shl", ""),
}
_COMPARISONS = {
    ast.Lt: ("slt", "olt"),
    ast.LtE: ("sle", "ole"),
    ast.Gt: ("sgt", "ogt"),
    ast.GtE: ("sge", "oge"),
    ast.Eq: ("eq", "oeq"),
    ast.NotEq: ("ne", "une"),
}
_OF_FLOATS = {name: name for name in ("exp", "log", "log1p", "expm1", "sin", "cos")} | {
    "sqrt": "llvm.sqrt.f64",
    "floor": "llvm.floor.f64",
}
_MOST_COPIED_LINES = 500  # of IR, that inlining one routine at all its calls may add
_EXP_OF_LANES = f"formula.exp.{WIDTH}"


def ir_type(kind: str) -> str:
    return IR_TYPES.get(kind, "ptr")


class Term(NamedTuple):
    kind: str
    text: str

    def __str__(self) -> str:
        return f"{ir_type(self.kind)} {self.text}"


class _Writer:
    def __init__(self, routine: Routine) -> None:
        self.routine = routine
        self.callees: list[Routine] = []
        self.slots: dict[str, str] = {}
        self.lines: list[str] = []
        self.loops: list[tuple[str, str]] = []
        self.count = 0

    def function(self) -> str:
        function = self.routine.function
        tree = ast.parse(inspect.getsource(function)).body[0]
        assert isinstance(tree, ast.FunctionDef)
        self.returns = function.__annotations__["return"]
        params = {name: Term(kind, f"%in.{name}") for name, kind in self.routine.params.items()}
        for name, param in params.items():
            self.bind(name, param)
        self.block(tree.body)
        self.lines.append("ret void" if self.returns == "None" else "unreachable")
        slots = [f"%var.{name} = alloca {ir_type(kind)}" for name, kind in self.slots.items()]
        signature = ", ".join(map(str, params.values()))
        head = f'{ir_type(self.returns)} @"{self.routine.name}"({signature})'
        return "\n".join([f"define internal {head} {{", *slots, *self.lines, "}"])

    def fresh(self, stem: str = "b") -> str:
        self.count += 1
        return f"{stem}{self.count}"

    def emit(self, kind: str, text: str) -> Term:
        name = self.fresh("%t")
        self.lines.append(f"{name} = {text}")
        return Term(kind, name)

    def jump(self, target: str, following: str) -> None:
        self.lines += [f"br label %{target}", f"{following}:"]

    def fork(self, test: Term, yes: str, no: str, following: str) -> None:
        self.lines += [
            f"br {self.convert(test, 'bool')}, label %{yes}, label %{no}",
            f"{following}:",
        ]

    def convert(self, term: Term, kind: str) -> Term:
        match term.kind, kind:
            case (a, b) if a == b or ir_type(a) == ir_type(b) == "ptr":
                return term
            case "bool", "int":
                return self.emit(kind, f"zext {term} to i64")
            case "int", "bool":
                return self.emit(kind, f"icmp ne {term}, 0")
            case "float", "bool":
                return self.emit(kind, f"fcmp une {term}, 0.0")
            case "int" | "bool", "float":
                return self.emit(kind, f"sitofp {self.convert(term, 'int')} to double")
            case _, "lanes":
                one = self.emit(
                    kind, f"insertelement {LANES} poison, {self.convert(term, 'float')}, i32 0"
                )
                return self.emit(
                    kind, f"shufflevector {one}, {LANES} poison, <{WIDTH} x i32> zeroinitializer"
                )
        raise TypeError(f"{self.routine.name}: cannot use {term.kind} as {kind}")

    def unify(self, a: Term, b: Term, least: str = "int") -> tuple[Term, Term]:
        kind = max(a.kind, b.kind, least, key=["bool", "int", "float", "lanes"].index)
        return self.convert(a, kind), self.convert(b, kind)

    def bind(self, name: str, value: Term) -> None:
        kind = self.slots.setdefault(name, value.kind)
        self.lines.append(f"store {self.convert(value, kind)}, ptr %var.{name}")

    def load(self, name: str) -> Term:
        return self.emit(self.slots[name], f"load {ir_type(self.slots[name])}, ptr %var.{name}")

    def block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self.statement(statement)

    def statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Expr(value=ast.Constant()) | ast.Pass():
                pass
            case ast.Expr(value=value):
                self.value(value)
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
                for target, term in zip(targets, list(map(self.value, values)), strict=True):
                    self.store(target, term)
            case ast.Assign(targets=targets, value=value):
                term = self.value(value)
                for target in targets:
                    self.store(target, term)
            case ast.AugAssign(target=target, op=op, value=value):
                self.store(target, self.value(ast.BinOp(target, op, value)))
            case ast.Return(value=None):
                self.lines += ["ret void", f"{self.fresh()}:"]
            case ast.Return(value=ast.expr() as value):
                result = self.convert(self.value(value), self.returns)
                self.lines += [f"ret {result}", f"{self.fresh()}:"]
            case ast.If(test=test, body=body, orelse=orelse):
                yes, no, done = self.fresh(), self.fresh(), self.fresh()
                self.fork(self.value(test), yes, no, yes)
                self.block(body)
                self.jump(done, no)
                self.block(orelse)
                self.jump(done, done)
            case ast.While(test=test, body=body):
                head, inside, done = self.fresh(), self.fresh(), self.fresh()
                self.jump(head, head)
                self.fork(self.value(test), inside, done, inside)
                self.loop_body(body, head, done)
                self.jump(head, done)
            case ast.For(target=ast.Name(id=name), iter=ast.Call(args=args), body=body):
                self.count_loop(name, args, body)
            case ast.Break() | ast.Continue():
                self.jump(self.loops[-1][isinstance(node, ast.Break)], self.fresh())
            case _:
                raise TypeError(f"{self.routine.name}: unsupported {ast.unparse(node)}")

    def loop_body(self, body: list[ast.stmt], again: str, done: str) -> None:
        self.loops.append((again, done))
        self.block(body)
        self.loops.pop()

    def count_loop(self, name: str, args: list[ast.expr], body: list[ast.stmt]) -> None:
        terms = [self.convert(self.value(arg), "int") for arg in args]
        start, stop, step = [*([Term("int", "0")] * (len(args) == 1)), *terms, Term("int", "1")][:3]
        counter, head, inside, again, done = (self.fresh() for _ in range(5))
        self.bind(counter, start)
        self.jump(head, head)
        down = len(args) == 3 and isinstance(args[2], ast.UnaryOp)
        now = self.load(counter)
        more = self.emit("bool", f"icmp {'sgt' if down else 'slt'} {now}, {stop.text}")
        self.fork(more, inside, done, inside)
        self.bind(name, now)
        self.loop_body(body, again, done)
        self.jump(again, again)
        self.bind(counter, self.emit("int", f"add nsw {now}, {step.text}"))
        self.jump(head, done)

    def address(self, node: ast.Subscript) -> tuple[Term, str]:
        """A pointer, and what the subscript means there: an element, lanes or the pointer."""
        base, index = self.value(node.value), node.slice
        kind = "int" if base.kind == "Ints" else "float"
        if isinstance(index, ast.Slice):
            kind = "lanes" if index.upper else base.kind
            index = index.lower or ast.Constant(0)
        element = "i32" if base.kind == "Ints" else "double"
        offset = self.convert(self.value(index), "int")
        return self.emit(base.kind, f"getelementptr {element}, {base}, {offset}"), kind

    def store(self, target: ast.expr, value: Term) -> None:
        if isinstance(target, ast.Name):
            return self.bind(target.id, value)
        assert isinstance(target, ast.Subscript)
        pointer, kind = self.address(target)
        value = self.convert(value, kind)
        if kind == "int":
            self.lines.append(
                f"store i32 {self.emit(kind, f'trunc {value} to i32').text}, {pointer}"
            )
        else:
            self.lines.append(f"store {value}, {pointer}, align 8")

    def constant(self, value: Any) -> Term:
        if isinstance(value, bool):
            return Term("bool", str(value).lower())
        return Term("int", str(value)) if isinstance(value, int) else Term("float", literal(value))

    def value(self, node: ast.expr) -> Term:
        match node:
            case ast.Constant(value=value):
                return self.constant(value)
            case ast.Name() | ast.Attribute() if (name := ast.unparse(node)) in self.slots:
                return self.load(name)
            case ast.Name() | ast.Attribute():
                return self.constant(self.look_up(node))
            case ast.Subscript():
                pointer, kind = self.address(node)
                if kind == "int":
                    return self.emit(
                        kind, f"sext i32 {self.emit(kind, f'load i32, {pointer}').text} to i64"
                    )
                if kind in IR_TYPES:
                    return self.emit(kind, f"load {ir_type(kind)}, {pointer}, align 8")
                return pointer
            case ast.BinOp(left=left, op=op, right=right):
                whole, real = _ARITHMETIC[type(op)]
                a, b = self.unify(self.value(left), self.value(right), "int" if whole else "float")
                return self.emit(a.kind, f"{whole if a.kind == 'int' else real} {a}, {b.text}")
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return self.emit("bool", f"xor {self.convert(self.value(operand), 'bool')}, true")
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return self.value(ast.BinOp(ast.Constant(-1), ast.Mult(), operand))
            case ast.Compare(left=left, ops=[op], comparators=[right]):
                return self.compare(self.value(left), type(op), self.value(right))
            case ast.Compare(left=left, ops=ops, comparators=rights):
                links = zip([left, *rights], ops, rights, strict=False)
                return self.value(
                    ast.BoolOp(ast.And(), [ast.Compare(a, [o], [b]) for a, o, b in links])
                )
            case ast.BoolOp(op=op, values=values):
                result, done = self.fresh(), self.fresh()
                for operand in values:
                    term, more = self.convert(self.value(operand), "bool"), self.fresh()
                    self.bind(result, term)
                    self.fork(
                        term, *((more, done) if isinstance(op, ast.And) else (done, more)), more
                    )
                self.jump(done, done)
                return self.load(result)
            case ast.IfExp(test=test, body=body, orelse=orelse):
                result = self.fresh()
                yes, no = (
                    ast.Assign([ast.Name(result)], side, lineno=0) for side in (body, orelse)
                )
                self.statement(ast.If(test, [yes], [no]))
                return self.load(result)
            case ast.Call(func=ast.Attribute(value=vector, attr="sum")):
                summed = f"@llvm.vector.reduce.fadd.v{WIDTH}f64(double -0.0, {self.value(vector)})"
                return self.emit("float", f"call reassoc double {summed}")
            case ast.Call(func=ast.Name(id=name), args=args):
                return self.call(name, [term for arg in args for term in self.argument(arg)])
        raise TypeError(f"{self.routine.name}: unsupported {ast.unparse(node)}")

    def argument(self, node: ast.expr) -> list[Term]:
        """The fields of a record, or else the one value."""
        if not (isinstance(node, ast.Name) and node.id in self.routine.records):
            return [self.value(node)]
        return [self.load(name) for name in self.routine.params if name.startswith(f"{node.id}.")]

    def look_up(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Attribute):
            return getattr(self.look_up(node.value), node.attr)
        assert isinstance(node, ast.Name)
        return self.routine.function.__globals__[node.id]

    def compare(self, a: Term, op: type[ast.cmpop], b: Term) -> Term:
        a, b = self.unify(a, b)
        whole, real = _COMPARISONS[op]
        how = f"icmp {whole}" if a.kind == "int" else f"fcmp {real}"
        return self.emit("bool", f"{how} {a}, {b.text}")

    def invoke(self, returns: str, name: str, kinds: list[str], args: list[Term]) -> Term:
        passed = [str(self.convert(arg, kind)) for arg, kind in zip(args, kinds, strict=True)]
        text = f"call {ir_type(returns)} @{name}({', '.join(passed)})"
        if returns != "None":
            return self.emit(returns, text)
        self.lines.append(text)
        return Term("None", "")

    def call_by_address(self, name: str, args: list[Term]) -> Term:
        """On a little-endian machine the slot of a whole number also serves as a shorter one."""
        addresses, slot = [], ""
        for arg in args:
            if ir_type(arg.kind) != "ptr":
                self.bind(slot := self.fresh("held."), arg)
                arg = Term("Floats", f"%var.{slot}")
            addresses.append(arg)
        self.invoke("None", name, ["Floats"] * len(args), addresses)
        return self.load(slot)

    def call(self, name: str, args: list[Term]) -> Term:
        callee = self.routine.function.__globals__.get(name)
        if isinstance(callee, Routine):
            self.callees.append(callee)
            returns = callee.function.__annotations__["return"]
            return self.invoke(returns, f'"{callee.name}"', callee.types, args)
        if isinstance(callee, Fortran):
            return self.call_by_address(f"fortran.{callee.name}", args)
        if name == "exp" and args[0].kind == "lanes":
            return self.invoke("lanes", _EXP_OF_LANES, ["lanes"], args)
        if name in _OF_FLOATS:
            return self.invoke("float", _OF_FLOATS[name], ["float"], args)
        match name:
            case "uniform" | "normal" | "exponential" | "gamma":
                stream = self.emit("Steps", f"load ptr, {args[0]}")
                kinds = ["Steps", "float"][: len(args)]
                return self.invoke("float", f"draw_{name}", kinds, [stream, *args[1:]])
            case "run":
                return self.invoke("None", "run_steps", ["Memory", "Steps"], args)
            case "int" if args[0].kind == "float":
                return self.invoke("int", "llvm.fptosi.sat.i64.f64", ["float"], args)
            case "int" | "float" | "lanes":
                return self.convert(args[0], name)
            case "abs" if args[0].kind == "float":
                return self.invoke("float", "llvm.fabs.f64", ["float"], args)
            case "abs":
                return self.call("max", [args[0], self.emit("int", f"sub i64 0, {args[0].text}")])
            case "min" | "max":
                a, b = self.unify(args[0], args[1])
                second = self.compare(b, ast.Lt if name == "min" else ast.Gt, a)
                return self.emit(a.kind, f"select {second}, {b}, {a}")
        raise TypeError(f"{self.routine.name}: unknown function {name}")


def _entry(routine: Routine) -> str:
    """The routine as a step: for each row, unpack a word an argument and call it.

    The word for a `Floats` points to its starts in memory, one a row.
    """
    body, passed = [], []
    for word, kind in enumerate(routine.types, -(routine.types[0] == "Memory")):
        if kind == "Memory":
            passed.append("ptr %memory")
            continue
        body.append(f"%p{word} = getelementptr i64, ptr %args, i64 {word}")
        body.append(f"%a{word} = load {ir_type(kind)}, ptr %p{word}")
        if kind == "Floats":
            body.append(f"%q{word} = getelementptr i32, ptr %a{word}, i64 %row")
            body.append(f"%s{word} = load i32, ptr %q{word}")
            body.append(f"%f{word} = getelementptr double, ptr %memory, i32 %s{word}")
        passed.append(f"ptr %f{word}" if kind == "Floats" else f"{ir_type(kind)} %a{word}")
    returns = ir_type(routine.function.__annotations__["return"])
    unpack = "\n".join(body)
    return f"""
define void @"step.{routine.name}"(ptr %memory, ptr %args, i64 %first, i64 %end) {{
entry:
br label %loop
loop:
%row = phi i64 [%first, %entry], [%next, %loop]
{unpack}
call {returns} @"{routine.name}"({", ".join(passed)}) noinline
%next = add i64 %row, 1
%more = icmp slt i64 %next, %end
br i1 %more, label %loop, label %done
done:
ret void
}}"""


def routine_module(routine: Routine, as_step: bool) -> str:
    """The routine and all that it calls, exported as a step or under its own name."""
    functions: dict[Routine, str] = {}
    waiting, calls = [routine], Counter[Routine]()
    while waiting:
        if (current := waiting.pop()) not in functions:
            writer = _Writer(current)
            functions[current] = writer.function()
            waiting += writer.callees
            calls.update(writer.callees)
    for callee, count in calls.items():
        if (count - 1) * functions[callee].count("\n") <= _MOST_COPIED_LINES:
            functions[callee] = functions[callee].replace(") {", ") alwaysinline {", 1)
    text = "\n".join(functions.values())
    if _EXP_OF_LANES in text:
        text += "\n" + formula_function("exp", WIDTH)
    if as_step:
        return text + _entry(routine)
    return text.replace("define internal", "define", 1)
