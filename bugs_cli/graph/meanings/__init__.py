"""Whether each node is data, a parameter or a condition on the prior (docs/meanings.md).

- `spellings`: expressions seen through their logical nodes.
- `usage`: how the model uses each node.
- `verdicts`: the rules that decide from that.
- `assign`: the result, cell by cell.
- `likelihood`: the nodes that make up the deviance.
"""
