"""Test that one step of a sampler leaves the posterior invariant: `checks.verify_step`."""
