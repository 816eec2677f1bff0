"""Runs, which make many checks in child processes and account for each in one record."""
