"""Numerical tools for a log density: the identity check, quadrature and mode searches."""
