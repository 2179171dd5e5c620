"""Comparing and averaging models.

- `observations`, `same_data`: whether two models explain the same data.
- `pointwise`: the log likelihood of each case at each draw.
- `scores`: DIC, WAIC and LOO, with their warnings.
- `dic`, `plummer_penalties`: DIC as WinBUGS and JAGS report it.
- `averaging`: Bayesian model averaging.
"""
