"""Goodness-of-fit tests and convergence diagnostics for draws."""
