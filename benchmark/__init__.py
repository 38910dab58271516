"""The core. Its packages are layers, which pyproject.toml lists from the top."""
