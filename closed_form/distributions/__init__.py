"""Probability distributions: scalar, vector, matrix and joint."""
