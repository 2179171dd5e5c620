"""Variable elimination (Zhang and Poole 1994), compiled to an arithmetic circuit (Darwiche 2003).

The elimination is done once, on the tables' layouts and not on their numbers. What remains for each
value of the parameters is a list of sums of products, which native code runs forwards for the
density and backwards for its gradient.

- `variables`: the hidden nodes, and the variables that they determine.
- `grids`: the rows of a kernel at every combination of their variables' values.
- `links`: makes such variables of running sums and products.
- `instances`: copies of the logical nodes that read both variables and parameters.
- `rewriting`: terms in terms of those.
- `impossible`: which entries have probability 0 whatever the parameters are.
- `tables`: the terms as tables of log weights.
- `ordering`: the order of elimination.
- `circuit`: the elimination itself.
- `evaluation`: native code for a circuit's value and gradient.
- `backward_sampling`: native code that draws the variables.
- `windows`: finite ranges for counts, and the mass that they leave out.
- `eliminated`: all of these together.
"""
