# Prints the CPU seconds of camera, with each set's correlation estimated, for one contrast.
library(limma)
arguments <- commandArgs(TRUE)
y <- as.matrix(read.delim(arguments[1], row.names = 1, check.names = FALSE))
label <- read.delim(arguments[2], row.names = 1)[colnames(y), "label"]
index <- ids2indices(lapply(strsplit(readLines(arguments[3]), "\t"), `[`, -(1:2)), rownames(y))
index <- index[lengths(index) >= 10 & lengths(index) <= 500]
design <- model.matrix(~ label == "Mesenchymal")
cat(sum(system.time(camera(y, index, design, inter.gene.cor = NA))[1:2]), "\n")
