"""Prepares a job, lists its work, and does it."""
