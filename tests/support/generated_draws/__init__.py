"""Generated pairs of draws and a distribution, whose truth comes from NumPy and SciPy alone."""
