"""The log posterior density and its forms. Nothing here knows of samplers or chains.

- `roles`: which unknown nodes need a sampler, and which can be drawn forwards.
- `factors`: the density as a sum of terms, and the full conditional of a block.
- `logic`: the logical nodes, ready to be written out in the terms, with their ranges.
- `connected`: the parts of the density that have no unknown node in common.
- `cut_stages`: the stages into which `cut` divides the nodes.
- `supports`: the fixed limits of nodes.
- `smoothness`: the nodes in which the density is differentiable.
- `walls`: the comparisons that must hold, inside which it may still be smooth.
- `sum_constraints`: sums that unknown nodes must keep.
- `conditional_code`: a conditional as a program, with the constant work done once.
- `gradient`: the density and its gradient in unconstrained coordinates, as a program.
- `observing`: the steps by which the warm-up learns how to rescale effects.
- `forward`: draws of nodes given their parents, as a program.
- `evaluate`: programs as Python functions of many states.
- `coded_cells`: which cells store a value near 0 or 1 as a code for its logarithm.
- `decoding`: one expression in terms of those logarithms.
- `logarithms`: all of a model's definitions and terms rewritten in that way.
- `algebra`, `marginal`, `transforms`: conjugate forms, marginal densities and changes of variables.
"""
