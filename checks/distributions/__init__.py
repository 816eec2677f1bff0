"""Test a distribution's density against its own draws, CDF and transform."""
