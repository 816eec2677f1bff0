"""Mean-field updates, ELBOs and EM steps: checking them, and deriving the updates."""
