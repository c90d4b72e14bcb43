"""The published simulations' designs, by name."""

from maihda.study.papers import advantages, binary, cross_classified, shrinkage

DESIGNS = advantages.DESIGNS | binary.DESIGNS | cross_classified.DESIGNS | shrinkage.DESIGNS
