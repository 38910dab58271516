"""Hydra configs. This file makes them importable as `pkg://detectbench.conf`."""
