"""Reverse-mode automatic differentiation.

- `derivatives`: the gradient of one expression, as further expressions.
- `adjoints`: the backward pass through a whole program.
- `shadow`: allocates the cells that hold adjoints.
"""
