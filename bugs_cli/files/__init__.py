"""Data, initial values and draws, read and written."""
