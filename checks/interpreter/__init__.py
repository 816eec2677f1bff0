"""Evaluate PyTensor graphs with NumPy, without compiling them."""
