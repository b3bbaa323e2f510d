# Print the CPU seconds of STATegRa's choice of components, then its DISCO-SCA, JIVE and O2PLS.
# Usage: stategra_components.R FIRST.tsv.gz SECOND.tsv.gz COMMON DISTINCTIVE_1 DISTINCTIVE_2
suppressMessages(library(STATegRa))
arguments <- commandArgs(trailingOnly = TRUE)
blocks <- lapply(arguments[1:2], function(path) {
  createOmicsExpressionSet(as.matrix(read.delim(path, row.names = 1, check.names = FALSE)))
})
counts <- as.numeric(arguments[3:5])
seconds <- function(method, repeats) {
  min(replicate(repeats, sum(system.time(omicsCompAnalysis(
    Input = blocks, Names = c("first", "second"), method = method, Rcommon = counts[1],
    Rspecific = counts[2:3], center = TRUE, scale = TRUE, weight = TRUE
  ))[1:2])))
}
choosing <- min(replicate(3, sum(system.time(modelSelection(
  Input = blocks, Rmax = 3, fac.sel = "single%", varthreshold = 0.03,
  center = TRUE, scale = TRUE, weight = TRUE
))[1:2])))
cat("\n", choosing, seconds("DISCOSCA", 3), seconds("JIVE", 1), seconds("O2PLS", 3), "\n")
