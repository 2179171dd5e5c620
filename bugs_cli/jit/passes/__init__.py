"""Analyses of expressions, and optimisations of kernels.

- `affine`: which expressions are affine or quadratic, and their coefficients.
- `intervals`: bounds on values, to remove comparisons whose outcome is known.
- `singularities`: which values can be infinite or NaN, to remove needless guards.
- `enclosures`: bounds that are computed at run time, for the solvers.
- `inlining`: substitutes definitions into the kernels that read them.
- `hoisting`: moves the work that moving cells do not affect out of a sampler's loop.
- `sharing`: computes once what several rows or branches have in common.
- `grid_lines`: splits a sum over a grid so that it reads consecutive cells.
- `fusing`: joins kernels into fewer loops.
"""
