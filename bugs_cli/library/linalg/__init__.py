"""Linear algebra that both computes on numpy arrays and traces.

matrices         Cholesky factors, inverses, determinants and products.
matrix_routines  Their native routines and derivatives, for matrices too large to unroll.
sparse           The order, pattern and triangular solves of a sparse factor.
large_matrices   The same through LAPACK, for those on which that is quicker.
eigen            Eigenvalues and the matrix exponential.
"""
