"""A history of runs: their records in order of time, and one page of what changed."""
