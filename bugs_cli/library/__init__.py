"""The distributions and functions of the language, each defined once."""
