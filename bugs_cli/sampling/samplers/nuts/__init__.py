"""The No-U-Turn sampler. Start with `iteration`, which calls the parts in order.

- `claims`: which nodes NUTS takes.
- `sampler`: builds the update for a block, and tunes it after each window of the warm-up.
- `iteration`: one iteration in native code, with the adaptation around the transition.
- `transition`: builds a trajectory by doubling until it turns back, and draws a point from it.
- `leapfrog`: the integrator, which splits a step where the density is stiff.
- `isokinetic`: a shorter trajectory of set length, for a target that is nearly normal.
- `rotation`: one that follows a normal distribution exactly, and corrects for the rest.
- `normal_fit`: fits that distribution.
- `gliding`: which iterations take one of those two, and their tuning.
- `skew`: bends the coordinates whose draws are skewed.
- `reflection`: bounces off the walls that constraints make.
- `mass_matrix`: products with a diagonal plus low-rank matrix, and draws of the momentum.
- `history`: the warm-up's draws and their gradients.
- `mass_adaptation`: estimates the mass matrix from those.
- `step_size`: adapts the step size to a target acceptance rate.
- `early_search`: leaves a start where the density is too steep or too flat for the dynamics.
- `density`: the record through which these routines evaluate the log density and its gradient.
"""
