"""Each command as a Python function."""
