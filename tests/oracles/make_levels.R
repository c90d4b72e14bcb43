# As make.R, for models with contexts, slopes and growth curves.
#
#     Rscript tests/oracles/make_levels.R        (from the project's root; needs lme4, glmmTMB, ordinal and jsonlite)

folder <- "tests/oracles"
dimensions <- c("sex", "race", "education")
outcomes <- c(gaussian = "score", binomial = "ill", poisson = "visits", negative_binomial = "visits", ordinal = "health")

case <- function(family, ..., data = "pupils.csv") {
  call <- list(outcome = outcomes[[family]], strata = dimensions, family = family, ...)
  list(data = data, call = c(call, if (family != "gaussian") list(quadrature = 1)))
}
growth <- function(family, ...) case(family, person = "id", time = "wave", ..., data = "waves.csv")
cases <- list(
  context_gaussian = case("gaussian", context = list("school"), covariates = list("bmi")),
  crossed_gaussian = case("gaussian", context = list("school", "area")),
  crossed_gaussian_ml = case("gaussian", context = list("school", "area"), method = "ml"),
  nested_gaussian = case("gaussian", context = list("school/class")),
  nested_and_crossed_gaussian = case("gaussian", context = list("school/class", "area")),
  crossed_binary = case("binomial", context = list("school", "area")),
  nested_poisson = case("poisson", context = list("school/class")),
  context_negative_binomial = case("negative_binomial", context = list("school")),
  crossed_ordinal = case("ordinal", context = list("school", "area")),
  numeric_slope_gaussian = case("gaussian", slopes = list("bmi")),
  categorical_slope_gaussian = case("gaussian", slopes = list("diet")),
  two_slopes_gaussian = case("gaussian", slopes = list("bmi", "smoker")),
  slope_and_context_gaussian = case("gaussian", slopes = list("smoker"), context = list("school")),
  numeric_slope_binary = case("binomial", slopes = list("bmi")),
  numeric_slope_poisson = case("poisson", slopes = list("bmi")),
  numeric_slope_ordinal = case("ordinal", slopes = list("standard_bmi")),  # on bmi itself, clmm stops 3 short
  growth_gaussian = growth("gaussian"),
  growth_gaussian_ml = growth("gaussian", method = "ml", covariates = list("bmi")),
  growth_reference_time = growth("gaussian", reference_time = 3),
  growth_quadratic = growth("gaussian", degree = 2),
  growth_level_only = growth("gaussian", stratum_slope = FALSE),
  growth_context = growth("gaussian", context = list("area")),
  growth_binary = growth("binomial"),
  growth_poisson = growth("poisson"),
  growth_poisson_context = growth("poisson", context = list("area"), stratum_slope = FALSE),
  growth_ordinal = growth("ordinal")
)

effect <- function(labels, sd) rnorm(nlevels(factor(labels)), 0, sd)[factor(labels)]
by_stratum <- function(d, sd) {
  effect(d$sex, sd / 2) + effect(d$race, sd / 2) + effect(d$education, sd / 2) + effect(do.call(paste, d[dimensions]), sd)
}

simulate_people <- function(n) {
  pick <- function(labels, shares = NULL) sample(labels, n, replace = TRUE, prob = shares)
  data.frame(
    sex = pick(c("Female", "Male")), race = pick(c("Asian", "Black", "White"), c(3, 3, 4)),
    education = pick(c("College", "Degree", "Primary", "Secondary")), area = pick(1:15), bmi = round(rnorm(n, 27, 4), 1)
  )
}

write_with_outcomes <- function(d, eta, name) {
  n <- nrow(d)
  d$score <- round(50 + 5 * eta + rnorm(n, 0, 4), 1)
  d$ill <- rbinom(n, 1, plogis(eta - 0.3))
  d$visits <- rnbinom(n, size = 6, mu = exp(0.5 + 0.35 * eta))
  d$health <- findInterval(eta + rlogis(n), c(-1.5, 0, 1.5)) + 1
  write.csv(d, file.path(folder, name), row.names = FALSE, quote = FALSE)
}

simulate_data <- function() {
  set.seed(1)
  d <- simulate_people(1200)
  pick <- function(labels) sample(labels, nrow(d), replace = TRUE)
  d <- cbind(d, school = pick(1:25), class = pick(1:3), smoker = pick(c("No", "Yes")), diet = pick(c("A", "B", "C")))
  d$standard_bmi <- round((d$bmi - 27) / 4, 3)
  slopes <- by_stratum(d, 0.12) * (d$bmi - 27) + by_stratum(d, 0.6) * (d$smoker == "Yes") +
    by_stratum(d, 0.7) * (d$diet == "B") + by_stratum(d, 0.7) * (d$diet == "C")
  places <- effect(d$school, 0.6) + effect(paste(d$school, d$class), 0.5) + effect(d$area, 0.5)
  write_with_outcomes(d, by_stratum(d, 0.7) + slopes + places, "pupils.csv")

  d <- merge(cbind(id = 1:264, simulate_people(264)), data.frame(wave = 1:6))
  d <- d[runif(nrow(d)) < 0.85, ]
  d <- d[order(d$id, d$wave), ]
  time <- d$wave - 3
  term <- function(sd) by_stratum(d, sd) + effect(d$id, sd)
  write_with_outcomes(d, term(0.9) + term(0.4) * time + term(0.08) * time^2 + effect(d$area, 0.6), "waves.csv")
}

read_case <- function(case) {
  d <- read.csv(file.path(folder, case$data), stringsAsFactors = TRUE)
  d$stratum <- factor(do.call(paste, c(d[dimensions], sep = "|")))
  d$y <- d[[case$call$outcome]]
  if (case$call$family == "ordinal") d$y <- ordered(d$y)
  if (is.null(case$call$time)) {
    transform(d, area = factor(area), school = factor(school), class = factor(paste(school, class)))
  } else {
    d$wave <- d$wave - case$call$reference_time %||% min(d$wave)
    transform(d, area = factor(area), person = factor(id), squared = wave^2)
  }
}

fit_model <- function(formula, d, call) {
  if (call$family == "gaussian") {
    control <- lme4::lmerControl("bobyqa", optCtrl = list(rhoend = 1e-10, maxfun = 1e5), calc.derivs = FALSE)
    fit <- lme4::lmer(formula, d, REML = !identical(call$method, "ml"), control = control)
    list(program = "lme4", fit = fit, blocks = c(lme4::VarCorr(fit), list(residual = matrix(sigma(fit)^2))),
         beta = lme4::fixef(fit), covariance = as.matrix(vcov(fit)), effects = lme4::ranef(fit)$stratum)
  } else if (call$family == "ordinal") {
    fit <- do.call(ordinal::clmm, list(formula, d, control = ordinal::clmm.control(iter.max = 1000, eval.max = 2000)))
    list(program = "ordinal", fit = fit, blocks = ordinal::VarCorr(fit), beta = coef(fit), covariance = vcov(fit),
         effects = ordinal::ranef(fit)$stratum, thresholds = fit$alpha)
  } else {
    family <- switch(call$family, binomial = binomial(), poisson = poisson(), negative_binomial = glmmTMB::nbinom2())
    fit <- glmmTMB::glmmTMB(formula, d, family)
    list(program = "glmmTMB", fit = fit, blocks = glmmTMB::VarCorr(fit)$cond, beta = glmmTMB::fixef(fit)$cond,
         covariance = vcov(fit)$cond, effects = glmmTMB::ranef(fit)$cond$stratum)
  }
}

term_names <- function(names) {
  names <- gsub(paste0("(^|:)(", paste(c(dimensions, "smoker", "diet"), collapse = "|"), ")"), "\\1\\2=", names)
  sub("^(\\d+\\|\\d+)$", "threshold \\1", sub("squared", "wave^2", sub("(Intercept)", "intercept", names, fixed = TRUE)))
}

variance_rows <- function(block, level) {
  terms <- if (nrow(block) == 1) "intercept" else term_names(rownames(block))
  at <- which(upper.tri(block, diag = TRUE), arr.ind = TRUE)
  term <- ifelse(at[, 1] == at[, 2], terms[at[, 1]], paste0(terms[at[, 1]], ":", terms[at[, 2]]))
  data.frame(level = level, term = term, estimate = block[at])
}

# At baseline or the slope columns' means, and integrated over the effects of contexts and people.
stratum_means <- function(fitted, d, fixed, varying, call) {
  others <- fitted$blocks[setdiff(names(fitted$blocks), c("stratum", "residual"))]
  sd <- sqrt(sum(vapply(others, function(block) block[1, 1], 0)))
  mean_outcome <- switch(call$family, gaussian = identity, binomial = plogis, exp,
                         ordinal = function(eta) 1 + rowSums(plogis(outer(eta, fitted$thresholds, "-"))))
  if (!is.null(call$time)) d$wave <- d$squared <- 0
  sapply(levels(d$stratum), simplify = FALSE, function(stratum) {
    d[dimensions] <- d[match(stratum, d$stratum), dimensions]
    x <- colMeans(model.matrix(reformulate(fixed), d))  # covariates appear in Gaussian cases alone
    used <- intersect(names(x), names(fitted$beta))
    z <- colMeans(model.matrix(reformulate(varying), d))
    eta <- sum(x[used] * fitted$beta[used]) + sum(z * unlist(fitted$effects[stratum, ]))
    integrate(function(u) mean_outcome(eta + sd * u) * dnorm(u), -10, 10, rel.tol = 1e-9)$value
  })
}

answer <- function(case, model) {
  call <- case$call
  d <- read_case(case)
  curve <- c(call$time, if (identical(call$degree, 2)) "squared", unlist(call$slopes))
  varying <- if (!isFALSE(call$stratum_slope)) curve
  random <- function(terms, level) sprintf("(%s | %s)", paste(c("1", terms), collapse = " + "), level)
  main <- if (model == "adjusted") dimensions
  fixed <- c("1", main, unlist(call$covariates), curve, outer(main, varying, paste, sep = ":"))
  contexts <- unlist(strsplit(as.character(call$context), "/"))
  levels <- c(random(varying, "stratum"), random(NULL, contexts), if (!is.null(call$person)) random(curve, "person"))
  fitted <- fit_model(reformulate(c(fixed, levels), "y"), d, call)
  variances <- do.call(rbind, unname(Map(variance_rows, fitted$blocks, names(fitted$blocks))))
  is_flat <- function(block) block[1, 1] < 1e-6 || min(eigen(cov2cor(block))$values) < 1e-5
  list(
    program = fitted$program, log_likelihood = as.numeric(logLik(fitted$fit)), variances = variances,
    singular = any(vapply(fitted$blocks, is_flat, TRUE)),
    coefficients = data.frame(term = term_names(names(fitted$beta)), estimate = unname(fitted$beta),
                              std_error = unname(sqrt(diag(fitted$covariance))[names(fitted$beta)])),
    strata = stratum_means(fitted, d, fixed, c("1", varying), call)
  )
}

simulate_data()
lines <- vapply(names(cases), function(name) {
  message(name)
  case <- c(cases[[name]], list(null = answer(cases[[name]], "null"), adjusted = answer(cases[[name]], "adjusted")))
  sprintf('"%s": %s', name, jsonlite::toJSON(case, auto_unbox = TRUE, digits = I(8)))
}, "")
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), file.path(folder, "answers_levels.json"))
