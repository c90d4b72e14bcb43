"""Sampling weights, and the variance that a sampling design adds."""
