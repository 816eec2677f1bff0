"""The readers of draws from files, tables and arrays. Nothing here needs PyMC."""
