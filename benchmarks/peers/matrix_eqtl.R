# Matrix eQTL on a folder of raw doubles. Prints CPU seconds, the pairs reported in cis and in
# trans, and 1 if R's BLAS is an optimised one.
library(MatrixEQTL)
arguments <- commandArgs(TRUE)
n <- as.integer(arguments[2])
read <- function(name, width) {
  path <- file.path(arguments[1], name)
  values <- matrix(readBin(path, "double", file.size(path) / 8), ncol = width, byrow = TRUE)
  rownames(values) <- paste0(name, seq_len(nrow(values)))
  values
}
sliced <- function(values) {
  data <- SlicedData$new(values)
  data$ResliceCombined(1000)
  data
}
variants <- read("variants", n)
genes <- read("genes", n)
variant_places <- read("variant_places", 2)
gene_places <- read("gene_places", 3)
snpspos <- data.frame(rownames(variants), as.character(variant_places[, 1]), variant_places[, 2])
genepos <- data.frame(rownames(genes), as.character(gene_places[, 1]), gene_places[, 2:3])
snps <- sliced(variants)
gene <- sliced(genes)
cvrt <- sliced(read("covariates", n))
took <- system.time(result <- Matrix_eQTL_main(
  snps, gene, cvrt, output_file_name = NULL, pvOutputThreshold = 1e-5,
  output_file_name.cis = NULL, pvOutputThreshold.cis = 1e-2,
  snpspos = snpspos, genepos = genepos, cisDist = 1e6, verbose = FALSE
))
fast <- grepl("openblas|mkl|blis|accelerate", extSoftVersion()[["BLAS"]], ignore.case = TRUE)
cat("\n", sum(took[1:2]), result$cis$neqtls, result$trans$neqtls, as.integer(fast), "\n")
