# rstanarm at its defaults on aggregated cells, for draws.py: Rscript draws.R CELLS.csv FORMULA SEED ANSWER.json

arguments <- commandArgs(trailingOnly = TRUE)
suppressPackageStartupMessages(library(rstanarm))
cells <- read.csv(arguments[1], stringsAsFactors = TRUE)
seconds <- system.time(fit <- stan_glmer(
  as.formula(arguments[2]),
  data = cells, family = binomial, seed = as.integer(arguments[3]), cores = 1, refresh = 0
))[["elapsed"]]
variance <- as.array(fit, regex_pars = "^Sigma")[, , 1]
jsonlite::write_json(list(seconds = seconds, sd = t(sqrt(variance))), arguments[4], auto_unbox = TRUE, digits = NA)
