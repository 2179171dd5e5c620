"""The intermediate representation.

- `expressions`: graphs of operations on constants and cells.
- `forms`: expressions that differ only in their leaves, stacked into one.
- `primitives`: the table of operations, with their derivatives and costs.
- `special`: exp, log, lgamma and the normal distribution function in plain arithmetic.
- `log_codes`: how a cell holds a number too near 0 or 1 for a double.
- `simplify`: algebraic rules that apply as an expression is built.
- `programs`: kernels, calls of routines, and lists of them.
- `arena`: allocates cells, and collects the definitions that compute them.
- `schedule`: puts definitions in an order in which they can run.
- `definitions`: ordered definitions, and the parts of them that given cells need or affect.
"""
