"""The published simulations' designs, by name."""

from maihda.simulation.papers import advantages, binary_methods, cross_classified, shrinkage

DESIGNS = advantages.DESIGNS | binary_methods.DESIGNS | cross_classified.DESIGNS | shrinkage.DESIGNS
