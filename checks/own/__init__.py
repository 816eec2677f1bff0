"""Checks of a user's own formula on a user's own PyMC model."""
