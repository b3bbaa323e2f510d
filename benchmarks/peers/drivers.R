# Time iGC, plrs or MethylMix on a stored cohort: Rscript drivers.R TOOL FOLDER [STEP]
# Uses every STEP-th gene. Prints the CPU seconds, the genes given, and the genes found.
arguments <- commandArgs(trailingOnly = TRUE)
step <- if (length(arguments) > 2) as.integer(arguments[3]) else 1L

read_block <- function(name) {
  path <- file.path(arguments[2], paste0(name, ".tsv.gz"))
  values <- as.matrix(read.delim(path, row.names = 1, check.names = FALSE))
  values[seq(1, nrow(values), by = step), , drop = FALSE]
}
expression <- read_block("mrna")

run_igc <- function() {
  as_table <- function(values) data.table::data.table(GENE = rownames(values), values)
  calls <- as_table(sign(read_block("cn_calls")))
  levels <- as_table(expression)
  function() {
    result <- iGC::find_cna_driven_gene(calls, levels, progress = FALSE)
    q <- c(result$gain_driven$fdr, result$loss_driven$fdr, result$both$gain_fdr, result$both$loss_fdr)
    sum(q < 0.05, na.rm = TRUE)
  }
}

run_plrs <- function() {
  suppressPackageStartupMessages(library(plrs))
  ratios <- read_block("cn_segmented")
  calls <- pmax(read_block("cn_calls"), -1)
  test_gene <- function(i) plrs.test(plrs(expression[i, ], ratios[i, ], calls[i, ]))@test$pvalue
  function() {
    # Gene by gene, because one failed integral would end a whole series.
    p <- sapply(seq_len(nrow(calls)), function(i) tryCatch(test_gene(i), error = function(e) NA))
    sum(p.adjust(unlist(p), "BH") < 0.05, na.rm = TRUE)
  }
}

run_methylmix <- function() {
  suppressPackageStartupMessages(library(MethylMix))
  methylation <- read_block("methylation")
  # MethylMix() calls these two, after a check of its input that every matrix fails since R 4.
  function() {
    predictive <- MethylMix_ModelGeneExpression(methylation, expression)
    length(MethylMix:::MethylMix_MixtureModel(methylation, NULL, predictive, TRUE)$MethylationDrivers)
  }
}

set.seed(1)
work <- switch(arguments[1], iGC = run_igc(), plrs = run_plrs(), MethylMix = run_methylmix())
invisible(loadNamespace(arguments[1]))
times <- system.time(invisible(capture.output(found <- suppressWarnings(work()))))
cat("\n", times[["user.self"]] + times[["sys.self"]], nrow(expression), found, "\n")
