"""What a model's graph says, whatever its distributions are.

- `diagram`: the model as a plate diagram, in DOT or Mermaid.
- `d_separation`: conditional independence, and an active trail where there is none.
- `hidden_data`: vertices for the data that have no distribution of their own.
"""
