"""What the models say of each stratum: estimates, interactions, contrasts and predictions."""
