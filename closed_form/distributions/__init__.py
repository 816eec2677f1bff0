"""Probability laws: scalar, vector, matrix and joint."""
