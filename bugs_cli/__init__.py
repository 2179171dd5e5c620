"""Bayesian inference in the BUGS language."""
