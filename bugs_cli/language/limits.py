"""How large a model's text may be. Later stages rely on these bounds."""

MAX_NESTING = 100  # brackets of every kind inside one another, loops included
MAX_DEPTH = 100  # levels of one expression's tree; a run of + and - is one level
MAX_TERMS = 20_000  # numbers, names and operations in one expression
MAX_TOKENS = 100_000  # names, numbers and signs in the model proper
