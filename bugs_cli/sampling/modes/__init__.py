"""The search for the mode in which a chain should start, and warnings about other modes.

A basin is the region around a mode that a short run of the samplers explores.

- `search`: the search itself.
- `effort`: whether to search, and for how long.
- `two_blocks`: a quick test that can spare a sweep of two exact draws the search.
- `terrain`: what is worked out once for all of a model's chains.
- `landscape`: the joint density as a function of all the sampled nodes.
- `dispersal`: starting points that are far apart.
- `candidates`: the native draws and fits from which those are made.
- `close_fit`: a starting point at which the means follow the data, whatever their priors.
- `hops`: starting points that are derived from the best basin so far.
- `other_values`: more of those, with another value of a lone discrete node.
- `scouts`: short trial runs from those points.
- `basins`: estimates a basin's mass from such a run, and compares basins.
- `class_entropy`: the share of that mass that comes from long vectors of classes.
- `weighing`: longer runs in the basins that are close in mass.
- `rivals`: the warnings and notes.
"""
