"""The prompt and the script languages."""
