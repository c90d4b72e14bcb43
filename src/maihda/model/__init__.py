"""From a sample to fitted models and their draws.

`pair.fit_pair` starts it all. `design` collapses the sample's rows to `Cells`, seen through the family's `Response`
(`outcomes`) and any sampling weights (`survey`). `fit_model` finds the likelihood's maximum on those cells (`mle`) and
returns a `Model`, which makes its draws when they are first needed, from one of the sources in `uncertainty`, under the
`priors`. `imputed` pools such models over imputed copies. `variants` fits further models to the same cells, and
`subset` the same models to fewer rows or covariates.
"""
