"""Families, the block solver and estimation, on arrays alone."""
