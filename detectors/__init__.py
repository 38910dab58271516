"""Detectors, one file per published method. A higher score always means machine."""
