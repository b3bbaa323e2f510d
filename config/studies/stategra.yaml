# The worked examples of the STATegRa package (Planell et al., Frontiers in Genetics, 2021), on the
# package's own data. Runs with `preset: published` have its settings, and the others our defaults.

title: The STATegRa examples
outdir: results
seed: 1
study: stategra

cohorts:
  # 169 glioblastomas, altered by the package's authors to hold two common components.
  components:
    samples: {github: &components bioc/STATegRa/7a5e8cca09017081727b5e32616b856734ffb6d2/data/STATegRa_S3.rda, object: ed.PCA}
    label: classname
    blocks:
      mrna: {github: *components, object: Block1.PCA, kind: continuous, filter: false}
      mirna: {github: *components, object: Block2.PCA, kind: continuous, filter: false}
    methods:
      disco_published: {method: disco, preset: published}
      jive_published: {method: jive, preset: published}
      o2pls_published: {method: o2pls, preset: published}
      disco: {}
      jive: {}
      o2pls: {}

  # The same tumours unaltered, with TargetScan's links from genes to miRNAs.
  features:
    samples: {github: &features bioc/STATegRa/7a5e8cca09017081727b5e32616b856734ffb6d2/data/STATegRa_S1.rda, object: ed}
    label: classname
    blocks:
      mrna: {github: *features, object: Block1, kind: expression, filter: false}
      mirna: {github: *features, object: Block2, kind: expression, filter: false}
    methods:
      feature_clustering: &clustering
        features: [IDH1]
        links:
          mirna: {github: bioc/STATegRa/7a5e8cca09017081727b5e32616b856734ffb6d2/data/STATegRa_S2.rda}
      feature_clustering_published: {<<: *clustering, method: feature_clustering, preset: published}

  # Tumour and normal breast tissue of 16 patients: 100 genes on three platforms.
  platforms:
    samples:
      github: &platforms bioc/STATegRa/7a5e8cca09017081727b5e32616b856734ffb6d2/data/TCGA_BRCA_Batch_93.rda
      object: TCGA_BRCA_Data$RNAseq$phenoData
    label: design
    blocks:
      rnaseq: {github: *platforms, object: TCGA_BRCA_Data$RNAseq$assayData, kind: counts, filter: false}
      rnaseqv2: {github: *platforms, object: TCGA_BRCA_Data$RNAseqV2$assayData, kind: counts, filter: false}
      microarray: {github: *platforms, object: TCGA_BRCA_Data$Microarray$assayData, kind: expression, filter: false}
    methods:
      npc_published: {method: npc, preset: published}
      npc: {}
