"""Test a sampler's draws, or draws that a user brings, against an exact distribution."""
