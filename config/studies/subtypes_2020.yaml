# Sathyanarayanan et al. (Briefings in Bioinformatics, 2020): four subtyping tools on TCGA
# glioblastoma and on liver cancer. Runs with `preset: published` have the paper's settings, and
# the others our defaults. Subtype methods are told the number of classes, as in the paper.

title: Tumour subtypes in glioblastoma and liver cancer, after Sathyanarayanan et al. 2020
outdir: results
seed: 1
study: subtypes_2020

cohorts:
  # The authors' prepared matrices: 100 tumours, and the top quarter of each block by variance.
  gbm:
    samples:
      github: AtinaSat/Evaluation-of-integration-tools/2cdd6316bcb8e899ba57976c0ff5e040bc94cc68/Metadimensional tools/GBM/Data/GBMSamplesAndLabels.txt
    label: Label
    # The classifiers' test samples: the quarter that the authors' random seed gives.
    split: [TCGA-02-2470-01, TCGA-06-0125-01, TCGA-06-0128-01, TCGA-06-0130-01, TCGA-06-0882-01,
            TCGA-06-0939-01, TCGA-06-1800-01, TCGA-06-1802-01, TCGA-06-2557-01, TCGA-06-2558-01,
            TCGA-06-2563-01, TCGA-12-1598-01, TCGA-12-3653-01, TCGA-19-0962-01, TCGA-19-1389-01,
            TCGA-19-1390-01, TCGA-19-1392-01, TCGA-27-1830-01, TCGA-27-1831-01, TCGA-27-1833-01,
            TCGA-28-1750-01, TCGA-32-1986-01, TCGA-32-1987-01, TCGA-41-3392-01, TCGA-41-4097-01]
    blocks:
      protein:
        github: AtinaSat/Evaluation-of-integration-tools/2cdd6316bcb8e899ba57976c0ff5e040bc94cc68/Metadimensional tools/GBM/Data/GBM_Protein_Top25Filtered.rd
        kind: continuous
        filter: false
      mrna:
        github: AtinaSat/Evaluation-of-integration-tools/2cdd6316bcb8e899ba57976c0ff5e040bc94cc68/Metadimensional tools/GBM/Data/GBM_RNA_Top25Filtered.rd
        kind: expression
        filter: false
      methylation:
        github: AtinaSat/Evaluation-of-integration-tools/2cdd6316bcb8e899ba57976c0ff5e040bc94cc68/Metadimensional tools/GBM/Data/GBM_Methylation_Top25Filtered.rd
        kind: methylation
        filter: false
    methods:
      snf_2020: {method: snf, preset: published, k: 4}
      bcc_2020: {method: bcc, preset: published, k: 4}
      icluster_2020: {method: icluster, preset: published, k: 4}
      diablo_2020: {method: diablo, preset: published}
      snf: {k: 4}
      bcc: {k: 4}
      icluster: {k: 4}
      diablo: {}
      subtype_consensus: {k: 4}
      ensemble: {}

  # Normal liver (N), tumour (T) and portal vein thrombus (P) of 20 patients, one file per sample.
  # As published, a patient's three samples count as independent.
  liver_3class_2020:
    samples: &liver_samples
      github: AtinaSat/Evaluation-of-integration-tools/2cdd6316bcb8e899ba57976c0ff5e040bc94cc68/Metadimensional tools/HepatocellularCarcinoma/Data/SamplesAndLabels.txt
      extract:
        patient: {pattern: '(\d+)'}
        cancer: {pattern: '^([NTP])', rename: {N: normal, T: cancer, P: cancer}}
    label: Labels
    normal: false
    split: &liver_test [N6, N10, N11, N14, N18, N25, T8, T11, T17, T18, T21, P7, P15, P17, P24]
    blocks: &liver_blocks_2020
      mirna:
        <<: &mirna {geo: GSE76903, supplement: GSE76903_RAW.tar, sample_pattern: '_([NTP]\d+)\.', transform: ln_plus_1, kind: expression}
        filter: {max_zeros: 14, top_variance: 0.1}
      mrna:
        <<: &mrna {geo: GSE77509, supplement: GSE77509_RAW.tar, sample_pattern: '_([NTP]\d+)\.', transform: ln_plus_1, kind: expression}
        filter: {max_zeros: 14, top_variance: 0.1}
      methylation:
        <<: &methylation {geo: GSE77269, supplement: GSE77269_RAW.tar, files: '*.txt.gz', sample_pattern: '_([NTP]\d+)\.', kind: methylation}
        filter: {max_missing: 0, max_zeros: 14, near_zero_variance: true, top_variance: 0.05}
    methods:
      snf: {preset: published, k: 3}
      bcc: {preset: published, k: 3}
      icluster: {preset: published, k: 3}
      diablo: {preset: published, components: 2}
  liver_2class_2020:
    samples: *liver_samples
    label: cancer
    normal: false
    split: *liver_test
    blocks: *liver_blocks_2020
    methods:
      snf: {preset: published, k: 2}
      bcc: {preset: published, k: 2}
      icluster: {preset: published, k: 2}
      diablo: {preset: published, components: 2}

  # Our defaults: cross-validation, with a patient's samples kept on one side.
  liver_3class:
    samples: *liver_samples
    label: Labels
    patient: patient
    normal: false
    blocks: &liver_blocks {mirna: *mirna, mrna: *mrna, methylation: *methylation}
    methods: {snf: {k: 3}, bcc: {k: 3}, icluster: {k: 3}, diablo: {}, subtype_consensus: {k: 3}, ensemble: {}}
  liver_2class:
    samples: *liver_samples
    label: cancer
    patient: patient
    normal: false
    blocks: *liver_blocks
    methods: {snf: {k: 2}, bcc: {k: 2}, icluster: {k: 2}, diablo: {}, subtype_consensus: {k: 2}, ensemble: {}}
