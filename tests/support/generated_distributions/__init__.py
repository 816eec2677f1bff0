"""Seeded hand-written distributions, right or with one slip, for `verify_distribution`.

`families` holds the formulas and their SciPy references, and `pairs` writes a model from them and
says from SciPy alone whether it is right. Only `scoring` imports the product.
"""
