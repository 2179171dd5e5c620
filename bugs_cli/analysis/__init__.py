"""Summaries and diagnostics of draws."""
