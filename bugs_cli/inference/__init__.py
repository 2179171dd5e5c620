"""Inference beyond sampling one model: evidence, approximations, comparison and prediction."""
