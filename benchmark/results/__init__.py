"""What a run leaves behind: trials, cells and suites, and their files."""
