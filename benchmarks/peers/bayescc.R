# Usage: bayescc.R K SWEEPS BLOCK.tsv...  (samples in rows).
# Prints the CPU seconds of that many sweeps, extrapolated from runs of 10 and of 30.
suppressMessages(library(bayesCC))
arguments <- commandArgs(TRUE)
blocks <- lapply(arguments[-(1:2)], function(path) t(as.matrix(read.delim(path, row.names = 1))))
seconds <- sapply(c(10, 30), function(sweeps) {
  set.seed(1)
  sum(system.time(bayesCC(blocks, K = as.integer(arguments[1]), maxiter = sweeps))[1:2])
})
cat("\n", seconds[1] + diff(seconds) / 20 * (as.integer(arguments[2]) - 10), "\n")
