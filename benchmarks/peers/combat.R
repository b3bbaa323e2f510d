# Usage: combat.R MATRIX.tsv SHEET.tsv OUT.tsv. The sheet has the columns batch, age and sex.
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(sva))
values <- as.matrix(read.delim(arguments[1], row.names = 1, check.names = FALSE))
sheet <- read.delim(arguments[2], row.names = 1)[colnames(values), ]
seconds <- system.time(
  corrected <- suppressMessages(ComBat(values, sheet$batch, model.matrix(~ age + sex, sheet)))
)
write.table(signif(corrected, 9), arguments[3], sep = "\t", quote = FALSE, col.names = NA)
cat("\n", sum(seconds[1:2]), "\n")
