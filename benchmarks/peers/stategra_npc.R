# omicsNPC on its own example, brca_batch93. Prints CPU seconds and Fisher's count of p < 0.05.
suppressMessages(library(STATegRa))
data("TCGA_BRCA_Batch_93")
set.seed(1)
took <- system.time(
  result <- omicsNPC(TCGA_BRCA_Data, dataTypes = c("count", "count", "continuous"), numPerms = 1000)
)
cat("\n", sum(took[1:2]), sum(result$pvaluesNPC[, "Fisher"] < 0.05), "\n")
