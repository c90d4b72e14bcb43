"""Intersectional analysis of inequality (MAIHDA)."""
