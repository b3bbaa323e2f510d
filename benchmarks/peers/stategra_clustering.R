# OmicsClustering on its own example, stategra_gbm. Prints CPU seconds and IDH1's neighbours.
suppressMessages({library(STATegRa); library(Biobase)})
data(STATegRa_S1)
data(STATegRa_S2)
pdf(NULL)
as_set <- function(block) createOmicsExpressionSet(Data = block, pData = ed, pDataDescr = "classname")
mrna <- as_set(Block1)
mirna <- as_set(Block2)
genes <- rownames(Block1)
map <- bioMap(name = "map", metadata = list(type_v1 = "Gene", type_v2 = "miRNA"), map = mapdata)
took <- system.time({
  surrogate <- bioDist(
    referenceFeatures = genes, reference = "Var1", mapping = map, surrogateData = mirna,
    referenceData = mrna, maxitems = 2, selectionRule = "sd", aggregation = "sum",
    distance = "spearman", noMappingDist = 0, name = "mirna"
  )
  own <- new(
    "bioDistclass", name = "mrna", distance = cor(t(exprs(mrna)), method = "spearman"),
    map.name = "id", map.metadata = list(), params = list()
  )
  shares <- c(0, 0.33, 0.67, 1)
  blends <- bioDistW(genes, list(own, surrogate), cbind(shares, rev(shares)))
  bioDistWPlot(genes, blends, method.cor = "spearman")
  neighbours <- bioDistFeature("IDH1", blends, threshold.cor = 0.7)
})
cat("\n", sum(took[1:2]), sum(rownames(neighbours) != "IDH1"), "\n")
