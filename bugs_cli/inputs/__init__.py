"""A model, its data and its initial values, gathered from files, options and arrays."""

from bugs_cli.inputs.loading import Inputs, load

__all__ = ["Inputs", "load"]
