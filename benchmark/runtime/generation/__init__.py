"""Models that write texts, here or behind an endpoint."""
