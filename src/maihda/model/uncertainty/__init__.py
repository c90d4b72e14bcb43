"""Where a model's draws come from."""
