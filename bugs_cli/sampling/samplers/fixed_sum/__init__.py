"""Nodes whose sum is fixed, as by an observed `dsum` or the total of a latent multinomial.

- `sampler`: claims the nodes, and builds the tables and steps of their update.
- `null_basis`: a basis of the directions that keep every linear sum.
- `moves`: slice sampling along random combinations of those directions.
"""
