"""A model's evidence, with the settings of a run."""

from bugs_cli.api.model import Model
from bugs_cli.api.schedule import Schedule
from bugs_cli.files.values import Values
from bugs_cli.inference.evidence.estimate import Evidence, estimate_evidence

DEFAULT_CHAINS = 4  # one chain cannot show that the posterior has other modes


def several_inits(model: Model, chains: int | None) -> list[Values]:
    return model.chain_inits(chains or max(DEFAULT_CHAINS, len(model.inputs.inits)))


def evidence_of(model: Model, schedule: Schedule) -> Evidence:
    """The estimate uses chains of its own, so it leaves any run of the model as it is."""
    inits = several_inits(model, schedule.chains)
    return estimate_evidence(
        model.engine, inits, schedule.seed, schedule.burnin, schedule.iterations, schedule.thin
    )
