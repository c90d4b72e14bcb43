"""The reports of simulations and planned studies."""
