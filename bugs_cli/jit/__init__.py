"""Traced arithmetic, derivatives and native code; knows nothing of BUGS."""

# These teach `expressions.apply` its rules.
from bugs_cli.jit.ir import primitives, simplify  # noqa: F401
