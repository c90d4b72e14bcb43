# partykit's ctree at its defaults, best of three, for trees.py: Rscript trees.R ROWS.csv ANSWER.json

arguments <- commandArgs(trailingOnly = TRUE)
suppressPackageStartupMessages(library(partykit))
rows <- read.csv(arguments[1])
rows[] <- lapply(rows, function(column) if (is.integer(column)) factor(column) else column)
seconds <- Inf
for (run in 1:3) seconds <- min(seconds, system.time(tree <- ctree(y ~ ., rows))[["elapsed"]])
leaves <- sort(as.vector(table(fitted(tree)[["(fitted)"]])))
jsonlite::write_json(list(seconds = seconds, leaves = leaves), arguments[2], digits = NA)
