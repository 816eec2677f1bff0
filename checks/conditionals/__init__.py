"""Check a claimed full conditional distribution: `checks.verify_conditional`."""
