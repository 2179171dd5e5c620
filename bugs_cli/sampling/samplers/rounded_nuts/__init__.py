"""A joint move of large latent counts and the continuous nodes that they depend on.

One at a time, the counts of a population or an epidemic pin their rates, and the rates pin them.
This move treats them as real numbers for one transition of NUTS, and then rounds them.

- `claims`: which nodes it takes.
- `sampler`: builds the update, with the smooth density that stands in for the exact one.
- `transition`: the move in native code, and why it is exact.
- `review`: which counts move, and whether the move is worth its cost, as the burn-in shows.
"""
