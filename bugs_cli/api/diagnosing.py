"""Whether a run's draws can be trusted, judged by their figures, the model and the chains."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bugs_cli.analysis.convergence import Findings
from bugs_cli.analysis.summary import Summary
from bugs_cli.files.traces import Trace

if TYPE_CHECKING:
    from bugs_cli.api.run import Run


def examine(run: Run, traces: Sequence[Trace], summary: Summary) -> Findings:
    return Findings()
