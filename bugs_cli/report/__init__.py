"""Tables, messages and progress."""
