"""The hierarchical normal model: the integral over its spread,
and the distributions that follow.
"""
