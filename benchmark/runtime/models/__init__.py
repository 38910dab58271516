"""Finds, loads and batches models on the hardware."""
