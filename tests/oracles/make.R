# Simulates two small data sets and records what R's mixed-model packages make of them.
#
#     Rscript tests/oracles/make.R        (from the project's root; needs lme4, glmmTMB, ordinal and jsonlite)
#
# To add a case, add a line to `cases`: its keywords are those of maihda.fit.

suppressPackageStartupMessages({
  library(lme4)
  library(glmmTMB)
  library(ordinal)
})
folder <- "tests/oracles"
dimensions <- c("sex", "race", "education")

case <- function(outcome, family, ..., data = "people.csv") {
  list(data = data, call = list(outcome = outcome, strata = dimensions, family = family, ...))
}
both <- c("bmi", "region")
crossed <- list("sex", "race", "education", c("sex", "race"))
cases <- list(
  gaussian_reml = case("score", "gaussian"),
  gaussian_ml = case("score", "gaussian", method = "ml", intervals = "conventional"),
  gaussian_covariates = case("score", "gaussian", covariates = both),
  gaussian_covariates_ml = case("score", "gaussian", covariates = both, method = "ml"),
  gaussian_interaction = case("score", "gaussian", effects = crossed),
  gaussian_fewer_effects = case("score", "gaussian", effects = list("sex", "education")),
  gaussian_frequency = case("score", "gaussian", frequency = "copies"),
  gaussian_boundary = case("additive_score", "gaussian"),
  logit_laplace = case("ill", "binomial", quadrature = 1),
  logit_3_nodes = case("ill", "binomial", quadrature = 3),
  logit_15_nodes = case("ill", "binomial", quadrature = 15, intervals = "conventional"),
  logit_default = case("ill", "binomial"),
  logit_covariates = case("ill", "binomial", covariates = both),
  logit_interaction = case("ill", "binomial", effects = crossed),
  logit_frequency = case("ill", "binomial", frequency = "copies"),
  logit_trials = case("cases", "binomial", trials = "people", covariates = list("region"), data = "tallies.csv"),
  logit_boundary = case("additive_ill", "binomial"),
  logit_reml = case("ill", "binomial", method = "reml", quadrature = 1),
  probit_laplace = case("ill", "binomial", link = "probit", quadrature = 1),
  probit_covariates = case("ill", "binomial", link = "probit", quadrature = 15, covariates = both),
  cloglog_laplace = case("ill", "binomial", link = "cloglog", quadrature = 1),
  cloglog_15_nodes = case("ill", "binomial", link = "cloglog", quadrature = 15),
  poisson_laplace = case("visits", "poisson", quadrature = 1, covariates = both),
  poisson_3_nodes = case("visits", "poisson", quadrature = 3),
  poisson_exposure = case("visits", "poisson", quadrature = 15, exposure = "years"),
  poisson_reml = case("visits", "poisson", method = "reml", quadrature = 1),
  negative_binomial_laplace = case("visits", "negative_binomial", quadrature = 1, covariates = both),
  negative_binomial_15_nodes = case("visits", "negative_binomial", quadrature = 15),
  negative_binomial_exposure = case("visits", "negative_binomial", quadrature = 1, exposure = "years"),
  negative_binomial_reml = case("visits", "negative_binomial", method = "reml", quadrature = 1),
  ordinal_laplace = case("health", "ordinal", quadrature = 1),
  ordinal_3_nodes = case("health", "ordinal", quadrature = 3),
  ordinal_covariates = case("health", "ordinal", quadrature = 15, covariates = both),
  ordinal_probit = case("health", "ordinal", link = "probit", quadrature = 15)
)

simulate_data <- function(n = 1000) {
  set.seed(1)
  pick <- function(labels, shares) sample(labels, n, replace = TRUE, prob = shares)
  d <- data.frame(
    sex = pick(c("Female", "Male"), c(5, 4)), race = pick(c("Asian", "Black", "White"), c(2, 3, 5)),
    education = pick(c("College", "Degree", "Primary", "Secondary"), c(3, 2, 1, 4)),
    region = pick(c("East", "North", "South"), c(1, 1, 1)), bmi = round(rnorm(n, 27, 4), 1),
    years = round(runif(n, 0.5, 3), 1), copies = pick(1:3, c(6, 3, 1))
  )
  effect <- function(labels, sd) rnorm(nlevels(factor(labels)), 0, sd)[factor(labels)]
  stratum <- do.call(paste, d[dimensions])
  additive <- effect(d$sex, 0.4) + effect(d$race, 0.4) + effect(d$education, 0.4)
  eta <- additive + effect(stratum, 0.7) + effect(d$region, 0.2) + 0.05 * (d$bmi - 27)
  d$score <- round(50 + 4 * eta + rnorm(n, 0, 8), 1)
  d$ill <- rbinom(n, 1, plogis(eta - 0.5))
  d$visits <- rnbinom(n, size = 2, mu = d$years * exp(0.6 * eta))
  d$health <- findInterval(eta + rlogis(n), c(-1.2, 0, 1.3)) + 1
  # Noise that is balanced within strata leaves no stratum variance, so these two fits are on the boundary.
  noise <- rnorm(n, 0, 8)
  d$additive_score <- round(50 + 4 * additive + noise - ave(noise, stratum), 1)
  position <- ave(runif(n), stratum, FUN = function(u) (rank(u) - 0.5) / length(u))
  d$additive_ill <- as.integer(position < plogis(additive))
  write.csv(d, file.path(folder, "people.csv"), row.names = FALSE, quote = FALSE)
  tallies <- aggregate(cbind(cases = ill, people = 1) ~ sex + race + education + region, d, sum)
  write.csv(tallies, file.path(folder, "tallies.csv"), row.names = FALSE, quote = FALSE)
}

read_case <- function(case) {
  d <- read.csv(file.path(folder, case$data), stringsAsFactors = TRUE)
  if (!is.null(case$call$frequency)) d <- d[rep(seq_len(nrow(d)), d[[case$call$frequency]]), ]
  d$stratum <- factor(do.call(paste, c(d[dimensions], sep = "|")))
  d$y <- d[[case$call$outcome]]
  d$size <- if (is.null(case$call$trials)) 1 else d[[case$call$trials]]
  d$log_exposure <- if (is.null(case$call$exposure)) 0 else log(d[[case$call$exposure]])
  d
}

fixed_terms <- function(call, model) {
  effects <- vapply(call$effects %||% dimensions, paste, "", collapse = ":")
  c("1", unlist(call$covariates), if (model == "adjusted") effects)
}

mixed_formula <- function(call, terms) {
  response <- switch(call$family, binomial = "cbind(y, size - y)", ordinal = "ordered(y)", "y")
  as.formula(paste(response, "~", paste(c(terms, if (!is.null(call$exposure)) "offset(log_exposure)", "(1 | stratum)"),
                                        collapse = " + ")))
}

link_of <- function(call) call$link %||% switch(call$family, gaussian = "identity", binomial = , ordinal = "logit", "log")

from_lme4 <- function(fit, constant = 0) {
  effects <- ranef(fit, condVar = TRUE)$stratum
  list(
    program = "lme4", fit = fit, variance = VarCorr(fit)$stratum[1], residual = if (isLMM(fit)) sigma(fit)^2,
    log_likelihood = as.numeric(logLik(fit)) + constant, beta = fixef(fit), errors = sqrt(diag(as.matrix(vcov(fit)))),
    effects = effects[, 1], effect_sds = sqrt(attr(effects, "postVar")[1, 1, ])
  )
}

fit_lmer <- function(formula, d, call) {
  control <- lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-10), check.conv.singular = "ignore")
  from_lme4(do.call(lmer, list(formula, d, REML = !identical(call$method, "ml"), control = control)))
}

# With quadrature, glmer's log-likelihood is measured from the saturated model's, which is added back here.
fit_glmer <- function(formula, d, call) {
  control <- glmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-9), tolPwrss = 1e-12,
                          check.conv.singular = "ignore")
  run <- function(family, saturated) {
    from_lme4(do.call(glmer, list(formula, d, family, nAGQ = call$quadrature %||% 15, control = control)), sum(saturated))
  }
  with_shape <- function(shape) run(MASS::negative.binomial(shape), dnbinom(d$y, shape, mu = d$y, log = TRUE))
  switch(call$family,
    binomial = run(binomial(link_of(call)), dbinom(d$y, d$size, d$y / d$size, log = TRUE)),
    poisson = run(poisson(), dpois(d$y, d$y, log = TRUE)),
    negative_binomial = with_shape(optimize(function(shape) -with_shape(shape)$log_likelihood, c(0.5, 4), tol = 1e-3)$minimum)
  )
}

# Laplace fits come from glmmTMB, which uses the observed curvature for every link; lme4 uses the expected.
fit_glmmtmb <- function(formula, d, call) {
  family <- switch(call$family, binomial = binomial(link_of(call)), poisson = poisson(), negative_binomial = nbinom2())
  fit <- glmmTMB(formula, d, family, REML = identical(call$method, "reml"))
  list(
    program = "glmmTMB", variance = VarCorr(fit)$cond$stratum[1], log_likelihood = as.numeric(logLik(fit)),
    beta = fixef(fit)$cond, errors = sqrt(diag(vcov(fit)$cond)), effects = ranef(fit)$cond$stratum[, 1]
  )
}

fit_clmm <- function(formula, d, call) {
  fit <- do.call(clmm, list(formula, d, link = link_of(call), nAGQ = call$quadrature %||% 15))
  list(
    program = "ordinal", variance = VarCorr(fit)$stratum[1], log_likelihood = as.numeric(logLik(fit)), beta = coef(fit),
    errors = sqrt(diag(vcov(fit)))[names(coef(fit))], effects = ranef(fit)$stratum[, 1], thresholds = fit$alpha
  )
}

# "sexMale:raceBlack" becomes "sex=Male:race=Black".
term_names <- function(names) {
  names <- gsub(paste0("(^|:)(", paste(c(dimensions, "region"), collapse = "|"), ")"), "\\1\\2=", names)
  sub("^(\\d+\\|\\d+)$", "threshold \\1", sub("(Intercept)", "intercept", names, fixed = TRUE))
}

# Each stratum's mean outcome, given its effect, over the whole sample's covariates.
stratum_means <- function(fitted, effects, d, terms, call) {
  inverse <- make.link(link_of(call))$linkinv
  mean_outcome <- if (call$family != "ordinal") inverse else function(eta) {
    1 + rowSums(inverse(outer(eta, fitted$thresholds, "-")))
  }
  means <- lapply(seq_along(effects), function(j) {
    everyone <- d
    everyone[dimensions] <- d[match(levels(d$stratum)[j], d$stratum), dimensions]
    x <- model.matrix(reformulate(terms), everyone)
    used <- intersect(colnames(x), names(fitted$beta))
    weighted.mean(mean_outcome(drop(x[, used, drop = FALSE] %*% fitted$beta[used]) + effects[j]), d$size)
  })
  setNames(means, levels(d$stratum))
}

answer <- function(case, model) {
  call <- case$call
  d <- read_case(case)
  terms <- fixed_terms(call, model)
  fitter <- switch(call$family, gaussian = fit_lmer, ordinal = fit_clmm,
                   if (identical(call$quadrature, 1)) fit_glmmtmb else fit_glmer)
  fitted <- fitter(mixed_formula(call, terms), d, call)
  variances <- c(stratum = fitted$variance, residual = fitted$residual)
  result <- list(
    program = fitted$program, log_likelihood = fitted$log_likelihood,
    variances = data.frame(level = names(variances), term = "intercept", estimate = unname(variances)),
    coefficients = data.frame(term = term_names(names(fitted$beta)), estimate = unname(fitted$beta),
                              std_error = unname(fitted$errors)),
    strata = stratum_means(fitted, fitted$effects, d, terms, call)
  )
  if (identical(call$intervals, "conventional")) {
    reach <- qnorm(0.975) * fitted$effect_sds
    result$variance_interval <- as.numeric(confint(fitted$fit, parm = 1, method = "profile", quiet = TRUE))^2
    result$strata_low <- stratum_means(fitted, fitted$effects - reach, d, terms, call)
    result$strata_high <- stratum_means(fitted, fitted$effects + reach, d, terms, call)
  }
  result
}

simulate_data()
lines <- vapply(names(cases), function(name) {
  message(name)
  case <- c(cases[[name]], list(null = answer(cases[[name]], "null"), adjusted = answer(cases[[name]], "adjusted")))
  sprintf('"%s": %s', name, jsonlite::toJSON(case, auto_unbox = TRUE, digits = I(9)))
}, "")
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), file.path(folder, "answers.json"))
for (package in c("lme4", "glmmTMB", "ordinal")) message(package, " ", packageVersion(package))
