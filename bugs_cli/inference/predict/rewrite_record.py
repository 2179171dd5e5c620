"""What rewriting a model's statements for new cases has kept, asked for and left in doubt."""

from __future__ import annotations

from bugs_cli.errors import Notice, Span
from bugs_cli.inference.predict.fitted_copies import FITTED, FittedCopies


class RewriteRecord:
    """One pass over the statements fills it in. Dictionaries of None are ordered sets."""

    def __init__(self, copies: FittedCopies, totals: set[Span]) -> None:
        self.copies = copies
        self.totals = totals  # the statements that add up the new cases
        self.constants: set[Span] = set()  # the statements that read something kept
        self.kept: dict[str, None] = {}  # the expressions that keep their fitted values
        self.in_order: dict[str, None] = {}  # the variables that depend on the order of the cases
        self.doubts: dict[str, Notice] = {}  # why a variable cannot be predicted
        self.tables: dict[str, tuple[str, set[int]]] = {}

    def table(self, name: str, fitted_axes: set[int]) -> str:
        """Ask for a copy of a variable in which only these axes run over the fitted cases.

        An example is the table of distances from the new cases to the fitted ones.
        """
        copy = f"{name} {sorted(fitted_axes)}{FITTED}"
        self.tables[copy] = name, fitted_axes
        return copy

    def doubt(self, name: str, span: Span, why: str, hint: str = "") -> None:
        hint = hint or "add the new cases to the data with NA responses, and use pybugs run"
        self.doubts.setdefault(name, Notice(why, span, hint=hint))
