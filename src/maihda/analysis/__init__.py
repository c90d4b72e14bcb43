"""Tidy tables of results."""
