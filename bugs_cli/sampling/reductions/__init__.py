"""Ways to take nodes out of the chain, and to draw them back at the iterations that need them.

- `summing_out`: independent discrete nodes.
- `collapsing`: conjugate effects whose shape is unknown.
"""
