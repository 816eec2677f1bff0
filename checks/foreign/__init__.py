"""Other libraries' distributions, as laws of ours. The way in is `checks.laws.as_law`."""
