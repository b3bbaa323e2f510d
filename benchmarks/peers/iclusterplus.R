# Usage: iclusterplus.R K ROUNDS BLOCK.tsv BLOCK.tsv BLOCK.tsv  (samples in rows).
# Prints the CPU seconds of one fit of that many rounds, extrapolated from fits of 1 and of 3.
suppressMessages(library(iClusterPlus))
arguments <- commandArgs(TRUE)
blocks <- lapply(arguments[-(1:2)], function(path) as.matrix(read.delim(path, row.names = 1)))
seconds <- sapply(c(1, 3), function(rounds) {
  set.seed(1)
  sum(system.time(iClusterPlus(
    blocks[[1]], blocks[[2]], blocks[[3]], type = rep("gaussian", 3),
    K = as.integer(arguments[1]) - 1, lambda = c(0.2, 0.03, 0.2), n.burnin = 200, maxiter = rounds
  ))[1:2])
})
cat("\n", seconds[1] + diff(seconds) / 2 * (as.integer(arguments[2]) - 1), "\n")
