"""The record of a run, and the reports rendered from it. Nothing here needs PyMC."""
