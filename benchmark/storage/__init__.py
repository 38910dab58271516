"""Hashes, atomic files and the cache, and what is never stored."""
