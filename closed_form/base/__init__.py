"""The base classes that the conjugate families are built on."""
