usage:
  mandatory-flags:
    desc: The omicsweave package must be installed beside Snakemake; see config/README.md.
    flags: ""
  software-stack-deployment:
    conda: true
  report: true
