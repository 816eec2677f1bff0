"""Samplers that run another program: data and a seed go in, and files of draws come out."""
