"""Goodness of fit: do these draws come from that law? Nothing here needs PyMC."""
