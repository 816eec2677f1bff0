"""Find the exact posterior of a conjugate model from its log density: `checks.derive`."""
