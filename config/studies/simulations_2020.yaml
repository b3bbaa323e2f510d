# Sathyanarayanan et al. (Briefings in Bioinformatics, 2020): its 16 simulated designs, drawn anew
# by our generator. It needs no network.
#
# To ask how many samples a study needs, list more sizes and fewer methods, such as
#   n_samples: [30, 60, 120, 240, 480]
#   methods: [subtype_consensus, ensemble]

title: Subtyping on simulated cohorts, after Sathyanarayanan et al. 2020
outdir: results
seed: 1
study: simulations_2020

designs:
  scenarios: [A, B, C, D]            # from A, where every block shows every class, to D
  n_samples: [60, 150]
  noisy: [false, true]
  seeds: 3
  target_accuracy: 0.9

  # Classifiers are scored on a held-out quarter, so their own cross-validation is kept short.
  methods:
    snf_2020: {method: snf, preset: published, sensitivity: false}
    bcc_2020: {method: bcc, preset: published}
    icluster_2020: {method: icluster, preset: published}
    diablo_2020: {method: diablo, preset: published, components: 2, folds: 2}
    snf: {sensitivity: false}
    bcc: {}
    icluster: {}
    diablo: {folds: 2, repeats: 1}
    subtype_consensus: {}
    ensemble: {folds: 2, repeats: 1}
