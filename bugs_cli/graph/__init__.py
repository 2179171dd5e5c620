"""From a syntax tree and data to a node graph."""
