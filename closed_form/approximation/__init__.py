"""The Laplace approximation, measured against the exact distribution."""
