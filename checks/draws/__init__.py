"""Draws from any sampler, in any language, against an exact law. Nothing here needs PyMC."""
