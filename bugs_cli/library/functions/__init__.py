"""The functions, a module for each kind. Importing a module registers what it defines."""
