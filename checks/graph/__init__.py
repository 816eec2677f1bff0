"""A PyMC model as the checks use it: a density to probe and a target to sample."""
