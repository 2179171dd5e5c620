"""Summaries and diagnostics of draws, which need no model.

- `summary`: each node's mean, sd, quantiles, Monte Carlo error, effective sample sizes and R-hat.
- `diagnostics`: rank-normalised split R-hat, and effective sample sizes.
- `convergence`: the warnings that follow from those figures.
- `agreement`: a test of whether two stretches of the same chains have one distribution.
- `psis`: Pareto-smoothed importance sampling.
- `curves`: kernel density estimates and autocorrelations, for plots.
"""
