# Usage: FOLDER. Tunes DIABLO on the training samples; prints CPU seconds and the least error.
suppressMessages(library(mixOmics))
folder <- commandArgs(TRUE)[1]
sheet <- read.delim(file.path(folder, "samples.tsv"), row.names = 1)
train <- rownames(sheet)[sheet$split == "train"]
blocks <- sapply(c("mrna", "mirna", "protein"), simplify = FALSE, function(name) {
  t(read.delim(file.path(folder, paste0(name, ".tsv.gz")), row.names = 1, check.names = FALSE))[train, ]
})
design <- 0.1 * (1 - diag(3))
set.seed(1)
time <- system.time(tuned <- suppressMessages(tune.block.splsda(
  blocks, factor(sheet[train, "label"]),
  ncomp = 2, test.keepX = lapply(blocks, function(x) c(5, 12, 25)), design = design,
  validation = "Mfold", folds = 10, nrepeat = 1, dist = "mahalanobis.dist", progressBar = FALSE
)))
cat("\n", time[[1]] + time[[2]], min(tuned$error.rate[, 2]), "\n")
