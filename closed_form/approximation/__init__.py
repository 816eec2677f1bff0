"""The Laplace approximation, measured against the exact law."""
