"""Traced arithmetic, derivatives and native code; knows nothing of BUGS."""

from bugs_cli.jit import primitives, rewrites  # noqa: F401  (they teach `nodes.apply` its rules)
