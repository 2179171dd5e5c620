"""The samplers. Each file that makes claims is listed in `strategies.py`.

One node at a time:
- `single_site`: chooses the method for each batch of nodes.
- `batched`: the conditionals of many independent scalars, evaluated together.
- `conditional_forms`: whether a plate's conditional is conjugate, or has sufficient statistics.
- `conjugate`: Gibbs draws from standard distributions.
- `enumeration`: Gibbs draws of discrete nodes.
- `adaptive_rejection`: Gibbs draws from log-concave conditionals.
- `slice`, `metropolis`: slice sampling and random-walk Metropolis.
- `real_line`: the transforms that let those two ignore a node's support.
- `running_sums`: keeps long sums up to date between the updates of their summands.

Blocks of nodes:
- `nuts`: the No-U-Turn sampler.
- `gaussian_block`: one Gibbs draw of all the nodes that are jointly normal.
- `sparse_cholesky`: the factorisation behind that draw.
- `fixed_sum`: nodes whose sum is observed.
- `bounded_sum`: discrete nodes whose sum is known to lie in an interval.

Further moves, for nodes that already have a sampler:
- `interweaving`: a scale, with its effects non-centred.
- `marginal_slice`: a scale, with a normal block integrated out.
- `on_trial`: drops either of those if the burn-in shows that it adds little.
- `scale_move`: along the ridge of a product of unknowns.
- `curve_move`: a curve's height together with its shape.
- `spike_and_slab`: an indicator together with its coefficient.
- `rounded_nuts`: large counts together with their rates.
- `joint_redraw`: counts together with the discrete parents that can fix their value.
"""
