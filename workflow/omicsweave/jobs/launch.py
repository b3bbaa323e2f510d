"""Run a job for Snakemake, with its ledger open and its output in the rule's log."""

import atexit
import errno
import gc
import json
import os
import sys
import traceback
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from omicsweave.errors import OmicsweaveError
from omicsweave.jobs import warm
from omicsweave.ledger import BOOKS, owning
from omicsweave.planning.terminal import CAUSE


def launch(job: str, snakemake: Any, **more: Any) -> None:
    """Call ``main`` of the module ``job`` with the rule's first output and its parameters.

    A failure prints one line and exits 1; the log has the rest.
    """
    # A job is short and mostly imports; the collector's usual pace would cost a third of that time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    stamp, settings = snakemake.input.stamp, dict(snakemake.params) | more
    outdir, stamped = Path(stamp.rpartition(f"{BOOKS}/")[0]), json.loads(Path(stamp).read_bytes())
    output, log = Path(snakemake.output[0]), Path(snakemake.log[0])
    work = partial(_run, job, outdir, output, settings, stamped["digest"], log)
    if cause := work() if snakemake.threads > 1 else warm.call(work):
        print(CAUSE + cause, file=sys.stderr)
        with log.open("a", encoding="utf-8") as stream:
            print(CAUSE + cause, file=stream)
        sys.exit(1)


def _run(
    job: str, outdir: Path, output: Path, settings: dict[str, Any], digest: str, log: Path
) -> str | None:
    """Return why the job failed, if it did."""
    from omicsweave.config.files import stamps_in

    with log.open("w", encoding="utf-8", buffering=1) as stream:
        try:
            record, asked = output.relative_to(outdir).as_posix(), [digest, stamps_in(settings)]
            with redirect_stdout(stream), redirect_stderr(stream), owning(outdir, record, asked):
                import_module(job).main(output, **settings)
        except OmicsweaveError as error:
            return str(error)
        except OSError as error:
            # NumPy reports a full disk as a short write, with no error number.
            full = not error.errno and "requested and" in str(error)
            reason = os.strerror(errno.ENOSPC) if full else error.strerror or error
            return f"{reason}: {error.filename or output}. Mend that and rerun."
        except MemoryError:
            return f"Out of memory while making {output}. Give the job more, or filter harder."
        except Exception as error:
            traceback.print_exc(file=stream)
            return f"Unexpected {type(error).__name__}: {error}. Please report it, with {log}."
    return None
