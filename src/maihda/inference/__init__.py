"""Draws of the parameters, from which every interval is made."""
