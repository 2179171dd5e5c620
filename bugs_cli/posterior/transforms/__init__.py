"""Changes of variables, between nodes and the unconstrained coordinates that samplers move.

- `unconstrain`: the `Transform` for each kind of support.
- `reparameterise`: a conditional as a density of the coordinates, with the Jacobian.
- `scalar`: the log and the logit, and their stretched forms for nodes of tiny shape.
- `far_bounds`: maps for ranges whose huge bounds only stand for infinity.
- `simplex_tree`: a sparse simplex as the log odds of a binary tree's splits.
- `noncentre`: partial non-centring of random effects, which the warm-up tunes.
- `fields`: the same for Gaussian Markov fields, such as maps.
- `thin_fields`: fields over time, whose factor is cheap enough for every gradient.
- `field_basis`: the sparse factor that gives such a field its coordinates.
- `dense`: the same for long vectors with a dense covariance, such as Gaussian processes.
- `innovations`: the steps of a linear recurrence as the states that they lead to.
- `autoregressions`: whitening of random walks and other series of normal nodes.
- `likelihood`: what the data say about each element of a field or a series.
- `whiten`: correlated normal effects as independent ones.
"""
