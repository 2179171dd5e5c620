"""A seeded minute of `make calibrate`, and faults planted to show that it can fail."""

import numpy as np
import pytest
from scipy import stats
from shell import pybugs

from bugs_cli.jit import ops
from bugs_cli.library.distributions.continuous import Normal
from bugs_cli.sampling.reductions import summing_out
from calibration import campaign, invariants
from calibration.campaign import Campaign, Task, carry_out
from calibration.composing import Composed, Recipe
from calibration.fitting import score
from calibration.motifs import MOTIFS
from calibration.pools import p_value

pytestmark = pytest.mark.filterwarnings("ignore::bugs_cli.BugsWarning")
PLAIN = ("slope", "normal prior", "normal", "normal level", "known precision", "plain units")


@pytest.mark.parametrize("seed", [1, 2])
def test_random_models_are_calibrated(seed):
    trial = Campaign(seed)
    trial.survey(16)
    trial.judge()
    assert not [fault.message for fault in trial.faults]
    warned, fits = trial.warned()["any"]
    assert fits - warned > 24


def test_every_motif_gives_data():
    for seed, name in enumerate(MOTIFS):
        composed = Composed(Recipe(seed, ((name,),)))
        assert name in composed.motifs
        assert next(composed.data_sets(np.random.default_rng(seed)), None), name


def test_a_model_whose_deviance_has_a_caveat_is_ranked():
    outcome = carry_out(Task(Recipe(3, (("total of counts",),)), 1, fits=1))
    assert any("slice within a total" in plan for plan in outcome.plans)


def test_scores_are_standard_normal_even_with_ties():
    rng = np.random.default_rng(1)
    scores = [score(row[0], row[1:], rng) for row in rng.poisson(0.7, (2000, 201))]
    assert stats.kstest(scores, "norm").pvalue > 1e-3


def test_pools_keep_their_level_and_see_a_shift_or_a_wrong_spread():
    scores = np.random.default_rng(1).normal(size=(400, 600))
    assert np.mean([p_value(row) < 0.05 for row in scores]) < 0.05 + 4 * 0.011
    assert (
        max(p_value(wrong) for wrong in (scores[0] + 0.25, scores[1] * 1.2, scores[2] / 1.2)) < 1e-3
    )


def test_a_biased_density_is_caught_and_its_model_kept(monkeypatch, tmp_path):
    right = Normal.log_density
    monkeypatch.setattr(
        Normal, "log_density", lambda self, x, mu, tau: right(self, x - 1 / ops.sqrt(tau), mu, tau)
    )
    monkeypatch.setattr(campaign, "MOST_SUSPECTS", 1)
    monkeypatch.setattr(campaign, "CONFIRMING_FITS", (12, 12))
    trial = Campaign(1, folder=tmp_path)
    trial.outcomes.append(carry_out(Task(Recipe(3, (PLAIN,)), 1, fits=12)))
    trial.judge()
    assert trial.faults[0].message.startswith("the ranks are not uniform")
    (kept,) = tmp_path.iterdir()
    assert pybugs(f"check {kept}").status == 0


def test_a_stale_class_under_rescaled_effects_is_caught(monkeypatch):
    monkeypatch.setattr(summing_out, "read_by_samplers", lambda part: part.factors.arena.mask())
    recipe = Recipe(3, (("class sets a mean", "uniform sd", "Poisson"),))
    outcome = carry_out(Task(recipe, 1, 1, len(invariants.COMPARISONS)))
    assert "change with what else is monitored" in outcome.faults[0].message
