"""How the variance divides: the VPC, the PCV and their kin."""
