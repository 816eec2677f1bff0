"""Simulation-based calibration of a whole sampler: `checks.calibrate`."""
