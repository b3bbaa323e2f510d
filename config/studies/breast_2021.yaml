# Ponzi et al. (BMC Bioinformatics, 2021): aJIVE, and subtype prediction from its components, on
# the 379 TCGA breast tumours that the mixOmics project prepared. Runs with `preset: published`
# have the paper's settings, and the others our defaults.
#
# If you have TCGA.normalised.mixDIABLO.RData, replace each `resource: mixomics_breast` by its `path`.

title: Joint and individual variation in breast cancer, after Ponzi et al. 2021
outdir: results
seed: 1
study: breast_2021

cohorts:
  breast:
    samples: {resource: mixomics_breast, object: data.train$subtype}
    label: subtype
    blocks:
      mrna: {resource: mixomics_breast, object: data.train$mrna, kind: expression, filter: false}
      mirna: {resource: mixomics_breast, object: data.train$mirna, kind: expression, filter: false}
      # Used as given, as in the paper.
      methylation: {resource: mixomics_breast, object: data.train$methylation, kind: continuous, filter: false}
    methods:
      ajive_2021: {method: ajive, preset: published, skip: {mrna: 1, mirna: 1, methylation: 0}}
      # The paper scored the lasso on its lung cohort only.
      component_models_2021: {method: component_models, preset: published, lasso_splits: 0}
      ajive: {}
      component_models: {}
      ensemble: {}
