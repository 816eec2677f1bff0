"""What the families of vectors and regressions share."""
