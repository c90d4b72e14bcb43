# lme4 at its defaults on one row for each person, for replicates.py: Rscript replicates.R ROWS.csv FORMULA

arguments <- commandArgs(trailingOnly = TRUE)
suppressPackageStartupMessages(library(lme4))
rows <- read.csv(arguments[1], colClasses = "factor")
cat("ready\n")
flush(stdout())
cat(system.time(suppressMessages(glmer(as.formula(arguments[2]), rows, binomial)))[["elapsed"]], "\n")
