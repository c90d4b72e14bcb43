"""Priors from an earlier study, sensitivity to the priors, and the draws for other programs."""
