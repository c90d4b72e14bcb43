"""From a specification and a sample to designs and fitted models."""
