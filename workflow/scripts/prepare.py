import start  # noqa: F401

from omicsweave.jobs.launch import launch

launch("omicsweave.jobs.prepare", snakemake, threads=snakemake.threads)
