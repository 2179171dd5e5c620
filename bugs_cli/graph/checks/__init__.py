"""Faults that stop a model from being built.

- `ambiguity`: a text that means different things in different dialects.
- `cycles`: nodes or sizes that depend on themselves.
- `values`: parameters that are invalid, and values that are impossible.
"""
