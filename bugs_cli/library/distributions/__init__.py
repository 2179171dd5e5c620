"""The distributions, a module for each kind. Importing a module registers what it defines."""
