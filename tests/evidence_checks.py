"""The evidence of a model given in a few lines, and whether it agrees with a known value."""

from bugs_cli.api.model import compile_model
from bugs_cli.api.schedule import Schedule
from bugs_cli.api.tasks.evidence import evidence_of


def model_of(body, inits=(), /, **data):
    return compile_model(text=f"model {{ {body}\n}}", data=data, inits=inits, dialect="winbugs")


def evidence(model, /, chains=None, **data):
    """`model` is compiled, or is the inside of a model's braces."""
    model = model_of(model, **data) if isinstance(model, str) else model
    return evidence_of(model, Schedule(burnin=300, iterations=500, chains=chains, seed=1))


def agrees(found, truth):
    assert found.reliable, found.notices
    assert found.se < 0.05
    assert abs(found.log_evidence - truth) <= 4.5 * found.se + 1e-6, (found, truth)


def warnings(found):
    return "\n".join(notice.message for notice in found.notices)
