# Usage: snftool.R K BLOCK.tsv...  (samples in rows). Prints CPU seconds, then the clusters.
suppressMessages(library(SNFtool))
arguments <- commandArgs(TRUE)
blocks <- lapply(arguments[-1], function(path) as.matrix(read.delim(path, row.names = 1)))
seconds <- system.time({
  kernels <- lapply(blocks, function(x) affinityMatrix(sqrt(dist2(x, x)), 20, 0.5))
  fused <- SNF(kernels, 20, 20)
  clusters <- spectralClustering(fused, as.integer(arguments[1]))
})
cat(sum(seconds[1:2]), clusters, "\n")
