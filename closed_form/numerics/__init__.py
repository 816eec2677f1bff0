"""Special functions that keep their digits at extreme arguments."""
