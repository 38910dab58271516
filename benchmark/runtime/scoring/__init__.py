"""Models that read texts: token statistics, classifiers and encoders."""
