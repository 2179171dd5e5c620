"""Plots: described once as panels of marks, and drawn as text or as an image."""
