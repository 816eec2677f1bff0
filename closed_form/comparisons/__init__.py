"""Compare models by their evidence, and variables by the chance that one is greater."""
