"""The model's design matrices: cells, the dimensions' terms, covariates and slopes, and their coding."""
