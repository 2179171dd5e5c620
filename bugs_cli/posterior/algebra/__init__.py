"""What the algebra of a conditional's terms shows about its form.

- `expansion`: a term as a sum of coefficients times functions of one cell.
- `sufficient_statistics`: those coefficients summed over the terms, which reveals conjugacy.
- `quadratic`: whether a block is jointly normal, and the design matrices in it.
- `log_concavity`: proofs that a conditional is log-concave.
"""
