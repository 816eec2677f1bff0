"""Exact averaging over every subset of a regression's predictors."""
