"""Simulated studies, planning, and closed-form accuracy."""
