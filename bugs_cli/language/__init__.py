"""Model text to a syntax tree.

syntax         The nodes of the tree, which are the same in every dialect.
parser         The entry points, for a model, an expression or the name of a node.
prescan        A first pass that finds the model in its file and blanks its comments.
grammar        The grammar, by recursive descent.
actions        What the grammar does with each match: it builds the tree.
operators      The precedence of operators.
syntax_errors  The messages and hints for text that does not parse.
dialects       The forms that show whether a model was written for WinBUGS or for JAGS.
names          Which variables a model reads and defines.
editing        Changes a model's statements.
limits         How large a model's text may be.
"""
