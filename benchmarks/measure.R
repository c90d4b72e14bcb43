# Times an R peer, and reports as measure.py does: Rscript measure.R lme4|clmm FILE.csv NULL_FORMULA ADJUSTED_FORMULA

arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[2], stringsAsFactors = TRUE)
table$stratum <- interaction(Filter(is.factor, table), drop = TRUE)
if (arguments[1] == "clmm") table$y <- ordered(table$y)
fit <- switch(arguments[1], lme4 = lme4::lmer, clmm = ordinal::clmm)

now <- function() as.numeric(Sys.time())
report <- function(name, value) {
  cat(sprintf('{"%s": %.6f}\n', name, value))
  flush(stdout())
}
report("started", now())
seconds <- c()
while (length(seconds) < 3 || sum(seconds) < 0.5) {
  start <- now()
  for (formula in arguments[3:4]) fit(as.formula(formula), data = table)
  seconds <- c(seconds, now() - start)
  report("seconds", seconds[length(seconds)])
}
