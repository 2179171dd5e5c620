"""Compiled models and their runs: what the commands and Python callers both use."""
