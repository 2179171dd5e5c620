"""Simulation-based calibration of the default sampler on random models: `make calibrate`.

motifs      the pieces of models, each chosen to call up some sampler or shortcut
composing   a model from motifs and a seed, and data drawn from it
fitting     a default run, and the ranks of the true values among its draws
invariants  what must hold for any model, whatever its posterior
pools       tests of the ranks, pooled by motif, by pair of motifs and by sampler
coverage    the pairs of samplers and reductions that the models have exercised
campaign    all of it over many models, with failures confirmed on fresh seeds
"""
