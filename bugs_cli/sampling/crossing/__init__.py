"""Moves between separate modes, which a chain makes between its sweeps.

- `moves`: those of one chain, with their counts and their saved state.
- `choosing`: which of them a run gets, given the basins that `modes` has found.
- `coordinates`: the space in which jumps are made.
- `jumps`: Metropolis moves by maps from one basin onto another.
- `jump_fitting`: finds those maps, and tries them.
- `heating`: the model with a power on its likelihood, and its samplers.
- `ladder`: parallel tempering.
"""
