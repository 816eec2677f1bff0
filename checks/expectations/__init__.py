"""Moments, entropies and KL divergences: `verify_expectation`, and any library's distributions."""
