"""The tables and figures of a paper, each as one command."""
