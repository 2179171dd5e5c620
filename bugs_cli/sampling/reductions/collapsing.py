"""Collapsed sampling (Liu 1994) of the shapes of conjugate gamma, beta and Dirichlet effects.

Effects that are very near 0 pin their shape to a tiny value, and the two then move slowly. So the
effects are integrated out, and the shape is sampled from its marginal posterior.
"""

from __future__ import annotations

from collections.abc import Iterator

from bugs_cli.posterior.marginal.conjugate_effects import collapsed, has_unknown_shape
from bugs_cli.sampling.protocol import Part, Reduction


def integrate_out_conjugate_effects(part: Part) -> Iterator[Reduction]:
    for plate in part.removable([plate for plate in part.smooth if has_unknown_shape(plate)]):
        if found := collapsed(part.factors, plate, part.untied):
            reason = "it is conjugate, its shape is unknown, and only data lie below it"
            yield Reduction([plate], "collapsed", reason, *found)
