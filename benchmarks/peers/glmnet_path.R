# Usage: FOLDER FAMILY. Reads x.tsv, y.tsv, lambda.tsv and factors.tsv, fits glmnet's path, writes
# its last coefficients to beta.tsv, and prints the least CPU seconds of three fits.
suppressMessages(library(glmnet))
arguments <- commandArgs(TRUE)
load <- function(name) as.matrix(read.delim(file.path(arguments[1], name), header = FALSE))
x <- load("x.tsv")
y <- load("y.tsv")
if (arguments[2] == "cox") colnames(y) <- c("time", "status") else y <- factor(y)
lambda <- c(load("lambda.tsv"))
factors <- c(load("factors.tsv"))
seconds <- Inf
for (attempt in 1:3) {
  time <- system.time(
    fit <- glmnet(x, y, arguments[2], lambda = lambda, penalty.factor = factors, standardize = FALSE)
  )
  seconds <- min(seconds, time[[1]] + time[[2]])
}
beta <- if (is.list(fit$beta)) fit$beta else list(fit$beta)
last <- sapply(beta, function(each) each[, ncol(each)])
write.table(last, file.path(arguments[1], "beta.tsv"), sep = "\t", row.names = FALSE, col.names = FALSE)
cat("\n", seconds, "\n")
