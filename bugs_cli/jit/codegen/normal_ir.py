"""Standard normal draws by the ziggurat method, as LLVM IR.

numpy's own has a branch on the sign, which the processor guesses wrongly half of the time, and
so stalls the loop around it.
"""

import math

import numpy as np

_LAYERS, _TAIL = 256, 3.6541528853610088  # where the tail must begin for the last layer to close


def _half_widths() -> np.ndarray:
    """Of layers with equal areas under exp(-x^2 / 2). The lowest includes the area of the tail."""
    height = math.exp(-0.5 * _TAIL**2)
    area = _TAIL * height + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2))
    widths = [area / height, _TAIL]
    while len(widths) < _LAYERS:
        height += area / widths[-1]
        widths.append(math.sqrt(-2 * math.log(height)))
    return np.array([*widths, 0.0])


HALF_WIDTHS = _half_widths()


def _height(name: str) -> str:
    return f"""{name}.half = fmul double {name}, -0.5
{name}.log = fmul double {name}.half, {name}
{name}.height = call double @exp(double {name}.log)"""


# A stream is numpy's bitgen_t, whose first two words are its state and the function for 64 bits.
# The lowest bits choose a layer, and the highest 53 a signed place in it.
DRAW_NORMAL = f"""@half_widths = external constant [{_LAYERS + 1} x double]
define internal double @draw_normal(ptr %stream) alwaysinline {{
%words = load {{ptr, ptr}}, ptr %stream
%state = extractvalue {{ptr, ptr}} %words, 0
%next = extractvalue {{ptr, ptr}} %words, 1
%bits = call i64 %next(ptr %state)
%layer = and i64 %bits, {_LAYERS - 1}
%at = getelementptr double, ptr @half_widths, i64 %layer
%above = getelementptr double, ptr %at, i64 1
%outer = load double, ptr %at
%inner = load double, ptr %above
%high = ashr i64 %bits, 11
%whole = sitofp i64 %high to double
%unit = fmul double %outer, 0x3CB0000000000000
%x = fmul double %whole, %unit
%size = call double @llvm.fabs.f64(double %x)
%is_under = fcmp olt double %size, %inner
br i1 %is_under, label %under, label %edge
under:
ret double %x
edge:
%value = call double @at_edge(ptr %stream, i64 %layer, double %x, double %inner, double %outer)
ret double %value
}}
define internal double @at_edge(
    ptr %stream, i64 %layer, double %x, double %inner, double %outer) cold noinline {{
%is_lowest = icmp eq i64 %layer, 0
br i1 %is_lowest, label %tail, label %wedge
tail:
%first = call double @random_standard_exponential(ptr %stream)
%second = call double @random_standard_exponential(ptr %stream)
%beyond = fdiv double %first, %inner
%square = fmul double %beyond, %beyond
%limit = fadd double %second, %second
%is_kept = fcmp olt double %square, %limit
br i1 %is_kept, label %far, label %tail
far:
%distance = fadd double %inner, %beyond
%signed = call double @llvm.copysign.f64(double %distance, double %x)
ret double %signed
wedge:
{_height("%x")}
{_height("%inner")}
{_height("%outer")}
%share = call double @random_standard_uniform(ptr %stream)
%depth = fsub double %inner.height, %outer.height
%rise = fmul double %share, %depth
%level = fadd double %outer.height, %rise
%is_under = fcmp olt double %level, %x.height
br i1 %is_under, label %under, label %again
under:
ret double %x
again:
%other = call double @random_standard_normal(ptr %stream)
ret double %other
}}"""
