"""Check that a distribution's density, draws, CDF and transform agree with each other."""
