# lme4 at its defaults, for analysis_file.py: Rscript analysis_file.R DATA.csv ANALYSES.json
# Prints the wall and CPU seconds of the fits alone, and each null model's rows and stratum variance.

arguments <- commandArgs(trailingOnly = TRUE)
suppressPackageStartupMessages(library(lme4))
table <- read.csv(arguments[1], stringsAsFactors = TRUE, na.strings = c("", "NA"))
seconds <- 0
nulls <- list()
for (analysis in jsonlite::read_json(arguments[2])) {
  strata <- unlist(analysis$strata)
  rows <- droplevels(na.omit(table[c(analysis$outcome, strata)]))
  rows$stratum <- interaction(rows[strata], drop = TRUE)
  fit <- function(terms) {
    formula <- reformulate(c(terms, "(1 | stratum)"), analysis$outcome)
    if (analysis$binary) glmer(formula, rows, binomial) else lmer(formula, rows)
  }
  seconds <- seconds + system.time({
    null <- fit(NULL)
    fit(strata)
  })
  if (analysis$binary) {  # untimed: the answer to compare with needs quadrature, where the default is Laplace
    cells <- aggregate(list(y = rows[[analysis$outcome]], n = rep(1, nrow(rows))), rows["stratum"], sum)
    null <- glmer(cbind(y, n - y) ~ (1 | stratum), cells, binomial, nAGQ = 15)
  }
  nulls <- c(nulls, list(list(n = nrow(rows), variance = VarCorr(null)$stratum[1])))
}
answer <- list(wall = seconds[["elapsed"]], cpu = seconds[["user.self"]] + seconds[["sys.self"]], nulls = nulls)
cat(jsonlite::toJSON(answer, auto_unbox = TRUE, digits = NA))
