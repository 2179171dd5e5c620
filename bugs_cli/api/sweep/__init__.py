"""One model run over a grid of settings. Users know a point of the grid as a "cell".

grids         the points of a grid
processes     a pool of processes that survives the death of one
workers       local processes or a Dask cluster, behind one interface
result_cache  the folder of finished points
outcomes      what a worker does with one point
dispatch      points handed to workers, and tried again if a worker dies
ranking       points weighed by their evidence
run           the whole sweep
"""
