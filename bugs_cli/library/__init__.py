"""The distributions and functions of the language, each defined once, and found by name."""

from __future__ import annotations

from importlib import import_module

from bugs_cli.library.functions.scalar import INVERSE_LINKS
from bugs_cli.library.registry import DISTRIBUTIONS, FUNCTIONS, Distribution, Function

__all__ = [
    "INVERSE_LINKS",
    "distribution_names",
    "distributions_named",
    "find_distribution",
    "find_function",
    "function_names",
    "functions_named",
]

# Commonest first: a lookup imports only as far as it must. All meanings of a name share a module.
DISTRIBUTION_MODULES = (
    *("continuous", "discrete", "multivariate", "areal", "rare_continuous", "rare_discrete"),
    *("reliability", "geostatistical", "rare_multivariate"),
)
FUNCTION_MODULES = ("scalar", "vector", "matrix", "sorting", "spectral")


def _load(package: str, modules: tuple[str, ...], table: dict, wanted: str | None = None) -> None:
    for module in modules:
        if wanted in table:
            return
        import_module(f"{__name__}.{package}.{module}")


def distributions_named(name: str) -> list[Distribution]:
    _load("distributions", DISTRIBUTION_MODULES, DISTRIBUTIONS, name)
    return list(DISTRIBUTIONS.get(name, ()))


def find_distribution(name: str, argument_count: int, dialect: str) -> Distribution | None:
    for found in distributions_named(name):
        if len(found.params) == argument_count and dialect in (found.dialects or (dialect,)):
            return found
    return None


def distribution_names() -> list[str]:
    """Those that a model can spell, which leaves out the likes of "spatial.pred/spatial.disc"."""
    _load("distributions", DISTRIBUTION_MODULES, DISTRIBUTIONS)
    return sorted(name for name in DISTRIBUTIONS if "/" not in name)


def functions_named(name: str) -> list[Function]:
    _load("functions", FUNCTION_MODULES, FUNCTIONS, name)
    if name in FUNCTIONS:
        return list(FUNCTIONS[name])
    from bugs_cli.library.functions.of_distributions import derive

    return derive(name, distributions_named)


def find_function(name: str, argument_count: int) -> Function | None:
    return next((found for found in functions_named(name) if found.accepts(argument_count)), None)


def function_names() -> list[str]:
    from bugs_cli.library.functions.of_distributions import PREFIXES

    _load("functions", FUNCTION_MODULES, FUNCTIONS)
    derived = {prefix + name[1:] for name in distribution_names() for prefix in PREFIXES}
    return sorted({*FUNCTIONS, *filter(functions_named, derived)})
