"""What every module of IR may call: libm, numpy's generators, and the runner of programs."""

import re
import struct

from bugs_cli.jit.codegen.normal_ir import DRAW_NORMAL
from bugs_cli.jit.interpreter import MOST_POISSON
from bugs_cli.jit.ir.primitives import LIBM


def literal(value: float) -> str:
    return f"0x{struct.pack('>d', value).hex()}"


def _checked_draw(name: str, params: str, tests: str, draw: str) -> str:
    """numpy's generators may never return from invalid parameters; these give NaN."""
    return f"""define internal double @draw_{name}(ptr %stream, {params}) {{
%state = alloca [32 x i64]
%above = fcmp oge double %a, 0.0
%below = fcmp olt double %a, {literal(MOST_POISSON)}
%inside = and i1 %above, %below
{tests}
br i1 %valid, label %draw, label %refuse
draw:
{draw}
ret double %value
refuse:
ret double {literal(float("nan"))}
}}"""


_CALLED_IN_LIBM = ("exp", "log", "log1p", "expm1", *LIBM)
# LLVM calls the others where a processor lacks the instruction, or in place of a formula.
LIBM_SYMBOLS = (*_CALLED_IN_LIBM, "floor", "trunc", "rint", "sqrt", "pow", "exp2", "fma")
_ALWAYS = "%valid = and i1 %inside, true"
_DEFINITIONS = {
    # A program is its length, and then four words a step: function, arguments, first row, end row.
    "run_steps": """define internal void @run_steps(ptr %memory, ptr %steps) noinline {
entry:
%count = load i64, ptr %steps
%start = getelementptr i64, ptr %steps, i64 1
%end = getelementptr [4 x i64], ptr %start, i64 %count
br label %test
test:
%at = phi ptr [%start, %entry], [%next, %step]
%finished = icmp eq ptr %at, %end
br i1 %finished, label %done, label %step
step:
%words = load {ptr, ptr, i64, i64}, ptr %at
%function = extractvalue {ptr, ptr, i64, i64} %words, 0
%args = extractvalue {ptr, ptr, i64, i64} %words, 1
%first = extractvalue {ptr, ptr, i64, i64} %words, 2
%last = extractvalue {ptr, ptr, i64, i64} %words, 3
call void %function(ptr %memory, ptr %args, i64 %first, i64 %last)
%next = getelementptr i64, ptr %at, i64 4
br label %test
done:
ret void
}""",
    **{
        f"draw_{name}": f"""define internal double @draw_{name}(ptr %stream) alwaysinline {{
%value = tail call double @random_standard_{name}(ptr %stream)
ret double %value
}}"""
        for name in ("uniform", "exponential")
    },
    "draw_normal": DRAW_NORMAL,
    "draw_gamma": _checked_draw(
        "gamma",
        "double %a",
        _ALWAYS,
        "%value = call double @random_standard_gamma(ptr %stream, double %a)",
    ),
    "draw_poisson": _checked_draw(
        "poisson",
        "double %a",
        _ALWAYS,
        "%count = call i64 @random_poisson(ptr %stream, double %a)\n"
        "%value = sitofp i64 %count to double",
    ),
    "draw_binomial": _checked_draw(
        "binomial",
        "double %p, double %a",
        "%low = fcmp oge double %p, 0.0\n%high = fcmp ole double %p, 1.0\n"
        "%chance = and i1 %low, %high\n%valid = and i1 %inside, %chance",
        "store i64 0, ptr %state\n%trials = fptosi double %a to i64\n"
        "%count = call i64 @random_binomial(ptr %stream, double %p, i64 %trials, ptr %state)\n"
        "%value = sitofp i64 %count to double",
    ),
    **{
        name: f"declare double @{name}(double) nounwind willreturn memory(none)"
        for name in _CALLED_IN_LIBM
    },
}
GENERATOR_SYMBOLS = re.findall(r"@(random_\w+)", "".join(_DEFINITIONS.values()))
_EXTERNAL = re.compile(
    r"call (?:reassoc )?([^@\n]+) @((?:llvm\.|scipy\.|fortran\.|python\.|random_)[\w.]+)\((.*)\)"
)
_ARGUMENT = re.compile(r"(<\d+ x \w+>|\w+)(?: align \d+)? [^,]+")


def with_prelude(text: str) -> str:
    """The functions in `text` and whatever they call, as a whole module."""
    for name, body in _DEFINITIONS.items():
        text += f"\n{body}" if f"@{name}(" in text else ""
    declared = {
        name: f"declare {returns} @{name}({', '.join(_ARGUMENT.findall(args))})"
        for returns, name, args in _EXTERNAL.findall(text)
    }
    return "\n".join([text, *declared.values(), ""])
