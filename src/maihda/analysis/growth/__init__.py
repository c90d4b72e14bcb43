"""Inequality over time, and effects that differ by stratum."""
