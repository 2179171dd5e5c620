"""Calls that need more than their arguments' values.

- `calls`: the table of them.
- `node_functions`: those that borrow a node's distribution, such as `density`.
- `observables`: `dinterval`, `dround` and `dsum`.
- `solver_calls`, `solver_failures`: `ode`, `integral` and `solution`, and their errors.
"""
