"""Run a study, from its config to its report."""

import argparse
import os
import re
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from omicsweave import ROOT
from omicsweave.commands.fetch import fetch_all

PROFILES = ROOT / "workflow" / "profiles"
STEPS_DONE = re.compile(r"(\d+) of (\d+) steps \(.*\) done")
#: Snakemake options that ask for its own output, rather than for a run.
QUERIES = re.compile(r"-n\w*|-[hlS]|--(dry|list|summary|detailed|dag|\w+graph|lint|help|verbose).*")


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.add_argument("config", type=Path, help="the study's config file")
    parser.add_argument("--outdir", type=Path, help="where results go; replaces the config's")
    parser.add_argument("--cores", help="cores to use (default: all)")
    parser.add_argument("--profile", help="run on a cluster: slurm, generic, or a profile's folder")
    parser.epilog = "Options after -- go to Snakemake."


def main(arguments: argparse.Namespace) -> int:
    """Run the workflow, showing its progress, then its findings or the cause of its failure."""
    from omicsweave.planning.files import DOWNLOAD_RECORD
    from omicsweave.planning.lock import exclusive
    from omicsweave.planning.plan import load_plan
    from omicsweave.planning.terminal import print_causes, print_summary

    plan = load_plan(arguments.config, arguments.outdir)
    outdir = plan.outdir
    command = _snakemake_command(arguments, outdir)
    if any(QUERIES.fullmatch(option) for option in arguments.snakemake_options):
        return subprocess.run(command, check=False).returncode

    # A job writes to its log, so a user who is watching gets progress bars from here.
    absent = any(not (outdir / DOWNLOAD_RECORD.format(download=n)).exists() for n in plan.downloads)
    if (
        absent
        and sys.stderr.isatty()
        and not plan.config["downloads"]["offline"]
        and fetch_all(plan)
    ):
        return 1

    started, log = time.time(), outdir / "logs" / "snakemake.txt"
    with (
        exclusive(outdir) as lock,
        log.open("w", encoding="utf-8", buffering=1) as stream,
        subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            pass_fds=[lock],  # Held for as long as either process lives.
        ) as snakemake,
    ):
        last_lines = _show_progress(snakemake.stdout or (), stream)
    if snakemake.returncode == 0:
        print_summary(outdir)
        return 0
    if not print_causes(started, outdir):
        print(
            f"error: Snakemake stopped. The end of {log}:", *last_lines, sep="\n", file=sys.stderr
        )
    return 1


def _snakemake_command(arguments: argparse.Namespace, outdir: Path) -> list[str]:
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(ROOT / "workflow/Snakefile")]
    command += ["--configfile", str(arguments.config.absolute()), "--directory", str(outdir)]
    if arguments.profile:
        bundled = PROFILES / arguments.profile
        command += [
            "--profile",
            str((bundled if bundled.is_dir() else Path(arguments.profile)).absolute()),
        ]
    else:
        # Jobs start side by side only while their memory fits the machine's.
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        command += ["--resources", f"mem_mb={memory // 10**6}"]
    if arguments.cores or not arguments.profile:
        command += ["--cores", arguments.cores or str(len(_usable_cores()))]
    return [*command, "--scheduler", "greedy", "--rerun-incomplete", *arguments.snakemake_options]


def _usable_cores() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))


def _show_progress(lines: Iterable[str], log: TextIO) -> Iterable[str]:
    """Copy Snakemake's output to the log, print a line per finished job, and return its end."""
    last_lines: deque[str] = deque(maxlen=15)
    started, tasks, job_id, finished = time.monotonic(), {}, "", ""
    for line in lines:
        log.write(line)
        last_lines.append(line := line.rstrip())
        if found := re.fullmatch(r"\s+jobid: (\d+)", line):
            job_id = found[1]
        elif found := re.fullmatch(r"\s+wildcards: task=(.*)", line):
            tasks[job_id] = found[1]
        elif found := re.search(r"Finished jobid: (\d+) \(Rule: (\w+)\)", line):
            finished = f"{found[2]} {tasks.get(found[1], '')}".strip()
        elif (found := STEPS_DONE.search(line)) and finished not in ("all", "finish"):
            minutes, seconds = divmod(int(time.monotonic() - started), 60)
            place = f"{found[1]:>{len(found[2])}}/{found[2]}"
            print(f"[{place}] {minutes}:{seconds:02} {finished}", file=sys.stderr, flush=True)
        elif line.startswith("Nothing to be done"):
            print("Everything is up to date.", file=sys.stderr)
    return last_lines
