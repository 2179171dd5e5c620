"""Draws that another engine made. They are pooled with new ones only while the two agree."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from bugs_cli.analysis.agreement import FALSE_ALARMS, LEAST_COMPARED, p_values
from bugs_cli.api.monitors import Monitor
from bugs_cli.api.stored.saved_inputs import model_alone, used_data
from bugs_cli.errors import Notice
from bugs_cli.files.draws.runfile import RunFile, with_earlier_run
from bugs_cli.wording import listed

if TYPE_CHECKING:
    from bugs_cli.api.compiled_model import CompiledModel

_GROWTH = 1.1  # of the new draws between comparisons, so that many short updates stay cheap


class Inheritance:
    """The file that a run was taken from. Its draws up to `until` are another engine's."""

    def __init__(self, file: RunFile, until: int) -> None:
        # Its draws are needed only if they may be set aside.
        self.file, self.until = file if until else file._replace(monitors=[], state={}), until
        self.members = file.other_members
        self._compared = 0

    def differing(self, monitors: list[Monitor], iteration: int) -> list[str]:
        """The nodes whose new draws contradict the old ones, with the clearest case first."""
        added = iteration - self.until
        if not self.until or added < _GROWTH * self._compared:
            return []
        self._compared = added
        names, found = list[str](), [np.empty(0)]
        for trace in (monitor.trace() for monitor in monitors):
            old, new = trace.window(last=self.until), trace.window(self.until + 1)
            if min(len(old.iterations), len(new.iterations)) >= LEAST_COMPARED:
                names += trace.nodes.names
                found.append(p_values(old.values, new.values))
        chances = np.concatenate(found) * len(names)
        order = np.argsort(chances, kind="stable")
        return list(dict.fromkeys(names[n] for n in order[chances[order] < FALSE_ALARMS]))

    def set_aside(self, model: CompiledModel, nodes: list[str]) -> Notice:
        """Keep the earlier run whole inside the file, and return the warning that says so."""
        earlier = self.file._replace(
            model=model_alone(model.inputs.model), data=used_data(model.inputs, model.graph)
        )
        self.members, name = with_earlier_run(earlier)
        last, self.until = self.until, 0
        message = (
            f"the draws up to iteration {last}, which another release made, disagree "
            f"with the later ones about {listed(nodes)}, so only the later ones are reported"
        )
        hint = (
            f"the saved run holds the earlier run whole: 'python -m zipfile -e FILE old' unpacks "
            f"it as old/{name}"
        )
        return Notice(message, hint=hint)
