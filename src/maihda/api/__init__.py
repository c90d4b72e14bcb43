"""What users call: fit, fit_groups, describe, simulate, plan and run."""
