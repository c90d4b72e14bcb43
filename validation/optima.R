# Fits the data sets that optima.py wrote, with lme4 and glmmTMB: Rscript optima.R FOLDER ANSWERS.json
#
# Both get a standardised slope column, on which their optimisers do best. A restricted likelihood depends on the coding
# of the fixed part, so it is then moved to the user's: time from the earliest time, and other columns as given.

arguments <- commandArgs(trailingOnly = TRUE)
cases <- jsonlite::read_json(file.path(arguments[1], "cases.json"), simplifyVector = TRUE)

log_volume <- function(terms, d) sum(log(abs(diag(qr.R(qr(model.matrix(reformulate(terms), d)))))))

attempt <- function(log_likelihood) {
  value <- tryCatch(suppressMessages(suppressWarnings(as.numeric(log_likelihood))), error = function(e) NA)
  if (is.finite(value)) value else NA
}

answer <- function(d, call, model) {
  is_growth <- !is.null(call$time)
  is_gaussian <- call$family == "gaussian"
  d$stratum <- interaction(d[call$strata], drop = TRUE)
  if (is_growth) d$x <- d[[call$time]] - min(d[[call$time]])
  standard <- d
  if (is.numeric(d$x)) standard$x <- (d$x - if (is_growth) 0 else mean(d$x)) / sd(d$x)

  varying <- if (is_growth && call$degree == 2) "x + I(x^2)" else "x"
  fixed <- c(varying, if (model == "adjusted") sprintf("%s * (%s)", call$strata, varying))
  formula <- reformulate(c(fixed, sprintf("(%s | %s)", varying, c("stratum", if (is_growth) "id"))), "y")
  recoding <- if (is_gaussian) log_volume(fixed, standard) - log_volume(fixed, d) else 0

  lme4 <- attempt(logLik(if (is_gaussian) {
    lme4::lmer(formula, standard, control = lme4::lmerControl("bobyqa", calc.derivs = FALSE, check.nobs.vs.nRE = "ignore"))
  } else {
    control <- lme4::glmerControl("bobyqa", calc.derivs = FALSE, tolPwrss = 1e-10, check.nobs.vs.nRE = "ignore")
    lme4::glmer(formula, standard, call$family, control = control)
  }))
  glmmTMB <- attempt(-glmmTMB::glmmTMB(formula, standard, call$family, REML = is_gaussian, se = FALSE)$fit$objective)
  list(lme4 = lme4 + recoding, glmmTMB = glmmTMB + recoding)
}

lines <- vapply(names(cases), function(seed) {
  d <- read.csv(file.path(arguments[1], paste0(seed, ".csv")), stringsAsFactors = TRUE)
  answers <- sapply(c("null", "adjusted"), answer, d = d, call = cases[[seed]]$call, simplify = FALSE)
  json <- jsonlite::toJSON(c(cases[[seed]]["checksum"], answers), auto_unbox = TRUE, digits = 4, na = "null")
  message(seed, " ", json)
  sprintf('"%s": %s', seed, json)
}, "")
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), arguments[2])
