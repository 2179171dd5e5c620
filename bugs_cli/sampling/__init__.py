"""The planner, the samplers and the chains."""
