"""A model's priors: the defaults, and those that the user states."""
