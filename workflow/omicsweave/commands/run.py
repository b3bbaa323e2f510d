"""Run a study, from its config to its report."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from omicsweave import ROOT
from omicsweave.planning.plan import load_plan


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.add_argument("config", type=Path, help="the study's config file")
    parser.add_argument("--outdir", type=Path, help="where results go; replaces the config's")
    parser.add_argument("--cores", default=str(os.cpu_count()), help="cores to use (default: all)")
    parser.epilog = "Options after -- go to Snakemake."


def main(arguments: argparse.Namespace) -> int:
    """Run the workflow."""
    plan = load_plan(arguments.config, arguments.outdir)
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(ROOT / "workflow/Snakefile")]
    command += ["--directory", str(plan.outdir), "--configfile", str(arguments.config.absolute())]
    command += ["--cores", arguments.cores, "--rerun-incomplete", *arguments.snakemake_options]
    return subprocess.run(command, check=False).returncode
