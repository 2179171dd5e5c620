"""Reverse-mode automatic differentiation.

- `derivatives`: the gradient of one expression, as further expressions.
- `adjoints`: the backward pass through a whole program.
- `pullback`: the same for a function that a solver calls.
- `shadow`: allocates the cells that hold adjoints.
"""
