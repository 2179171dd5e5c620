"""Summing and integrating nodes out of the posterior.

- `discrete_nodes`: the ranges and terms of discrete nodes, which each way of summing needs.
- `by_value`: those terms with each value of the nodes written in.
- `independent`: sums over independent nodes, as terms that have a gradient.
- `elimination`: exact sums over nodes that share terms, such as a hidden chain, and over counts.
- `conjugate_effects`: integrals over gamma, beta and Dirichlet effects.
"""
