"""Reads or builds the human and machine texts of a dataset."""
