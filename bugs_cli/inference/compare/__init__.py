"""Comparing and averaging models.

- `observations`, `same_data`: whether two models explain the same data.
- `case_groups`, `own_states`: what counts as one case, and the discrete nodes that belong to it.
- `pointwise`: the log likelihood of each case at each draw.
- `scores`: DIC, WAIC and LOO, with their warnings.
- `dic`, `plummer_penalties`: DIC as WinBUGS and JAGS report it.
- `averaging`: Bayesian model averaging.
"""
