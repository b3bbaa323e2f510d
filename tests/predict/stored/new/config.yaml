cohorts:
  new:
    blocks:
      rna:
        path: rna.tsv
        kind: expression
      meth:
        path: meth.tsv
        kind: methylation
    samples: samples.tsv
