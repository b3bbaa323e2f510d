"""Hand one job to its step in ``omicsweave.steps``."""

import sys
from pathlib import Path

# A conda environment has the dependencies but not the package, which sits beside this folder.
sys.path.append(str(Path(snakemake.scriptdir).parent))

from omicsweave.steps.launch import launch

launch(str(snakemake.params.step), snakemake.output[0], snakemake.threads, snakemake.log[0])
