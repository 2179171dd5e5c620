"""Loops over sweeps, and ways to make one iteration out of several sweeps of a part's updates.

- `recorded`: the loop that runs a chain and keeps its draws.
- `repeated`: more sweeps where they are cheap and the chain mixes slowly.
- `nested`: enough sweeps for the nodes below a cut to reach their conditional.
"""
