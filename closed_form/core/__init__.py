"""Read observations, labels and tables into plain arrays."""
