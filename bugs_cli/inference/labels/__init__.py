"""Label switching: the symmetries of mixtures and of models like them.

- `symmetries`: finds the relabellings that leave the fit to the data unchanged.
- `matching`: relabels a run's draws alike, so that their convergence can be judged.
"""
