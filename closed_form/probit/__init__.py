"""The numerical parts of probit regression."""
