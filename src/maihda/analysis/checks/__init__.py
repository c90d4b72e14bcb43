"""How well a model fits: diagnostics and information criteria."""
