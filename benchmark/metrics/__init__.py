"""From scores to figures: rates, their intervals, and comparisons."""
