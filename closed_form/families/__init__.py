"""Conjugate families, one a module."""
