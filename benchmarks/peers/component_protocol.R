# Usage: FOLDER SPLITS. The 2021 protocol at fixed ranks: aJIVE and PCA in ten folds, four
# multinomial models, two forests and the lasso on SPLITS random thirds.
# Prints the CPU seconds of all but the lasso, those of the lasso, and the lasso's mean AUC.
suppressMessages({library(ajive); library(nnet); library(randomForest); library(glmnet); library(pROC)})
arguments <- commandArgs(TRUE)
sheet <- read.delim(file.path(arguments[1], "samples.tsv"), row.names = 1)
y <- factor(sheet$label)
blocks <- lapply(c("mrna", "mirna"), function(name) {
  file <- file.path(arguments[1], paste0(name, ".tsv.gz"))
  t(read.delim(file, row.names = 1, check.names = FALSE))[rownames(sheet), ]
})
cpu <- function(work) sum(system.time(work)[1:2])
predictors <- function(rows) {
  centred <- lapply(blocks, function(x) scale(x[rows, ], scale = FALSE))
  # The steps of ajive(), whose last one stops with an error from R 4.2 on.
  ranks <- c(26, 23)
  svds <- lapply(centred, ajive:::get_svd)
  limits <- mapply(function(s, rank) ajive:::get_sv_threshold(s$d, rank), svds, ranks)
  joint <- ajive:::get_joint_scores(centred, svds, ranks, limits, NA, NA, joint_rank = 9)$joint_scores
  own <- do.call(cbind, lapply(centred, function(x) ajive:::get_svd(x - joint %*% crossprod(joint, x))$u[, 1:5]))
  pca <- do.call(cbind, lapply(centred, function(x) prcomp(x, scale. = TRUE, rank. = 5)$x))
  list(integrative = cbind(joint, own), joint = joint, individual = own, pca = pca)
}
set.seed(1)
fold <- sample(rep_len(1:10, length(y)))
models <- cpu({
  for (f in 1:10) {
    for (x in predictors(fold != f)) multinom(y[fold != f] ~ scale(x), maxit = 2000, trace = FALSE)
  }
  for (x in predictors(TRUE)[c("integrative", "pca")]) randomForest(unname(x), y, ntree = 1000)
})
x <- do.call(cbind, blocks)
lasso <- cpu(aucs <- replicate(as.integer(arguments[2]), {
  train <- sample(length(y), round(length(y) * 2 / 3))
  fit <- cv.glmnet(x[train, ], y[train], family = "multinomial", lambda = 10^seq(2, -2, length = 100))
  multiclass.roc(y[-train], predict(fit, x[-train, ], s = "lambda.min", type = "response")[, , 1])$auc
}))
cat("\n", models, lasso, mean(aucs), "\n")
