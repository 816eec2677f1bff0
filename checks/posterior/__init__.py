"""Check a claimed posterior, marginal, predictive or evidence against the model's density."""
