"""Write the tables of language.md from the definitions: python docs/make_tables.py"""

import inspect
import re
from collections.abc import Iterable
from pathlib import Path

from bugs_cli.graph import limits as sizes
from bugs_cli.jit.ir.arena import MOST_CELLS
from bugs_cli.language import limits
from bugs_cli.library.distributions.base import Distribution
from bugs_cli.library.functions.base import Function
from bugs_cli.library.parameters import REAL
from bugs_cli.library.solvers import equations, quadrature
from bugs_cli.library.standard import STANDARD

PAGE = Path(__file__).with_name("language.md")
_TABLE = re.compile(r"(<!-- table: ([\w ]+) -->\n).*?(<!-- end -->)", re.DOTALL)
_PROGRAMS = {"jags": "JAGS", "winbugs": "WinBUGS and OpenBUGS"}


def _table(headings: str, rows: Iterable[Iterable[str]]) -> str:
    names = headings.split(", ")
    lines = [f"| {' | '.join(row)} |" for row in (names, *rows)]
    return "\n".join([lines[0], "|---" * len(names) + "|", *lines[1:]]) + "\n"


def _call(names: tuple[str, ...], arguments: Iterable[str]) -> str:
    return ", ".join([f"`{names[0]}({', '.join(arguments)})`", *(f"`{n}`" for n in names[1:])])


def _indexed(name: str, rank: int | None) -> str:
    return f"{name}[{',' * (rank - 1)}]" if rank else name


def _conditions(dist: Distribution) -> str:
    domains: dict[str, list[str]] = {}
    for param in dist.params:
        if param.domain != REAL:
            domains.setdefault(param.domain.words, []).append(param.name)
    if fixed := [param.name for param in dist.params if param.fixed]:
        domains["data"] = fixed
    each = [f"{', '.join(names)}: {words}" for words, names in domains.items()]
    return "; ".join([*each, *(rule.words for rule in dist.rules)])


def _distribution(dist: Distribution) -> list[str]:
    arguments = (_indexed(param.name, len(param.axes)) for param in dist.params)
    meaning = " ".join((dist.__doc__ or "").split())
    meaning += "".join(f" In {_PROGRAMS[d]}." for d in dist.dialects if d in _PROGRAMS)
    meaning += " Sums to 0." * (dist.constraint == "zero sum") + " Improper." * (not dist.proper)
    return [_call(dist.names, arguments), meaning, _conditions(dist)]


def distributions(modules: list[str]) -> str:
    found = STANDARD.entries(Distribution)
    chosen = [
        dist
        for module in modules
        for dist in sorted(found, key=lambda dist: (dist.names[0], len(dist.params)))
        if type(dist).__module__ == f"bugs_cli.library.distributions.{module}"
        and not any("/" in name for name in dist.names)  # predictions are described by hand
    ]
    return _table("distribution, meaning, conditions", map(_distribution, chosen))


def _function(function: Function) -> list[str]:
    named = inspect.isfunction(function.compute)
    names = list(inspect.signature(function.compute).parameters) if named else ["x", "y"]
    arguments = [*map(_indexed, names, function.axes), *["..."] * function.variadic]
    return [_call(function.names, arguments), function.meaning]


def functions(elementwise: bool) -> str:
    found = STANDARD.entries(Function)
    chosen = [
        function
        for function in sorted(found, key=lambda function: (function.names[0], len(function.axes)))
        if function.names[0][0].isalpha() and function.names[0] != "neg"
        if function.is_elementwise == elementwise
    ]
    return _table("function, meaning", map(_function, chosen))


def model_limits() -> str:
    rows = {
        "names, numbers and signs in a model": limits.MAX_TOKENS,
        "brackets inside one another, loops included": limits.MAX_NESTING,
        "depth of one expression, where a run of `+` and `-` is one level": limits.MAX_DEPTH,
        "numbers, names and operations in one expression": limits.MAX_TERMS,
        "times that loops repeat one statement": sizes.MOST_ROWS,
        "times that loops repeat all statements together": sizes.MOST_ROWS_IN_ALL,
        "elements of one variable or range": sizes.MOST_ELEMENTS,
        "dimensions of a variable": sizes.MOST_DIMENSIONS,
        "values in a compiled model, with those that it works out on the way": MOST_CELLS,
        "nodes that depend on a dummy of `integral`, `solution` or `ode`": sizes.MOST_INNER_NODES,
        "such nodes that are computed one from another": sizes.LONGEST_INNER_CHAIN,
        "pieces into which `integral` cuts its range": quadrature.MOST_PIECES,
        "steps of `ode` from one time to the next": equations.MOST_STEPS,
    }
    return _table("what, at most", ([what, f"{most:,}"] for what, most in rows.items()))


def with_tables(page: str) -> str:
    def table(match: re.Match[str]) -> str:
        kind, *rest = match[2].split()
        if kind == "distributions":
            return match[1] + distributions(rest) + match[3]
        text = model_limits() if kind == "limits" else functions(rest == ["elementwise"])
        return match[1] + text + match[3]

    return _TABLE.sub(table, page)


if __name__ == "__main__":
    PAGE.write_text(with_tables(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
