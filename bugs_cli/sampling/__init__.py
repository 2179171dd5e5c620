"""Choosing samplers for a model, and running chains with them.

Planning:
- `protocol`: what a sampler or a reduction is given, and what it gives back.
- `strategies`: the lists of them that `--sampler` chooses between.
- `planner`: applies a strategy to each connected part of a model.
- `updates`: the steps that a sampler builds, and the way to tune them.
- `samplers`, `reductions`, `sweeps`: the algorithms.
- `tuning`: their thresholds.
- `cost`: the counted cost of programs.

Running:
- `trials`: other plans, tried during the burn-in.
- `engine`: a model's plan, compiled once for all its chains.
- `starting`: makes a new chain, with the help of `inits` and `modes`.
- `chain`: one Markov chain.
- `crossing`: its jumps and tempering, between separate modes.
- `rationing`: a limit on the steps of `ode` while it explores.
- `streams`: the saved form of its random streams.
- `recorder`: what is computed only at the iterations that are kept.

When things go wrong:
- `alarms`: errors that the log density cannot show, such as a solver that gives up.
- `failures`: explains a state that a chain cannot start from, or go on from.
- `stalls`: finds nodes that cannot move, and scales that collapse.
"""
