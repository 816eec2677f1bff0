"""Evaluate, start and simulate a PyMC model, without compiling it."""
