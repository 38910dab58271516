"""The core: plugin protocols, data, runtime, cache, grid, quality, metrics and reports."""
