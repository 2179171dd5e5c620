"""Approximations of a posterior.

- `fit`: the entry point, for the mode and the normal approximations.
- `objectives`: the densities that are maximised.
- `newton`: Newton's method for modes that are badly scaled.
- `variational`: Gaussian variational inference.
- `evidence_framework`: MacKay's treatment of hyperparameters.
- `importance`: checks an approximation by importance sampling.
"""
