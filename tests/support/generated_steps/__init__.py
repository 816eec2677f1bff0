"""Generated pairs of a model and a right or mutated Gibbs sweep, in plain NumPy.

Only `scoring.py` calls the product. The sweeps and their oracle share no code with it.
"""
