"""Families, the block solver and estimation, on arrays alone.

Read `layout`, `design`, `solver` and `likelihood` in that order, and then `estimate`, which is the way in. The terms:

cell      Observations that share a linear predictor, `eta`, on the scale of the link.
term      A grouping's random effects. It has `levels`, each with `width` effects: an intercept and any slopes.
          The strata are term 0.
theta     The lower triangles of the terms' Cholesky factors, end to end. For a lone intercept it is the SD. In a
          Gaussian model it is relative to the residual SD.
shape     A family's own parameters, such as thresholds or a dispersion.
chain     The term with the most effects (the `leaf`) and the terms that it is nested in. Their levels are independent
          given the later ones, so they are eliminated level by level, in one `stage` for each term.
dense     All the other unknowns, which share one matrix: crossed terms, coefficients and the shape.
features  Columns that are the same for everyone in a stratum, such as the intercept and the dimensions' main effects.
          They are kept for each stratum, not for each cell. `Pooled` features have random coefficients.
whitened  In the coordinates in which the effects, given the data and theta, are independent and standard normal.
          To `colour` is to go back to the effects.
site      The Gaussian that stands in for one cell's likelihood.
batch     Several values of theta, or several draws, on an array's first axis.

Z is the matrix from all effects to the cells' predictors, W has the cells' weights, and V is the outcome's marginal
covariance.
"""
