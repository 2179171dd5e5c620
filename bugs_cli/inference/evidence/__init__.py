"""The marginal likelihood.

- `estimate`: the entry point.
- `bridge`: bridge sampling.
- `label_switching`: integrates over every labelling of a mixture.
- `modes`: separate modes that no relabelling joins.
"""
