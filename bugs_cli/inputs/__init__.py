"""A model, its data and its initial values, gathered from files, options and arrays.

loading    `load`, which reads everything, and `Inputs`, which holds the result.
locating   Where a model and the files that it names are looked for.
pasted     Lists in the model's own file: which are data, and which are initial values.
constants  The values of `const`, --set and declared sizes.
flat       Flat vectors that are given for declared arrays.
rows       Whether a table's empty rows and uneven lines can be accepted.
positions  Whether the model depends on the positions of a table's rows.
dialect    The choice of the model's dialect.
"""

from bugs_cli.inputs.loading import Inputs, load

__all__ = ["Inputs", "load"]
