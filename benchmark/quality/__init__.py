"""Judges rewrites: whether each keeps its text's meaning, and still reads as language."""
