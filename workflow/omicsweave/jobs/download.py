"""Fetch one public file, and keep it with the results that will be computed from it."""

import os
import shutil
from pathlib import Path

from omicsweave.config.sources import Fetching
from omicsweave.io.output import atomic, write_json
from omicsweave.sources.credits import citation_of
from omicsweave.sources.fetch import Unavailable, describe, fetch
from omicsweave.sources.remote import Source


def main(output: Path, source: Source, settings: Fetching, *, optional: bool = False) -> None:
    """Link the cached file beside ``output``, so that the run outlives the cache, and record it.

    For an ``optional`` file that cannot be had, the record says so under ``failed``.
    """
    try:
        fetched = fetch(source, settings)
    except Unavailable as error:
        if not optional:
            raise
        failed = (
            f"Could not download {describe(source)}, so the run went on without it. "
            "`omicsweave fetch CONFIG` tries again, and says what is wrong."
        )
        print(error)
        write_json({"files": {}, "source": describe(source), "failed": failed}, output)
        return
    file, download = fetched.file, fetched.download
    with atomic(output.with_suffix("") / file.path.name) as partial:
        try:
            os.link(file.path, partial)
        except OSError:  # The cache is on another file system, or another user's.
            shutil.copyfile(file.path, partial)
    record = {
        "files": {"file": f"{output.stem}/{file.path.name}"},
        "settings_by_kind": fetched.reading,
        "source": describe(source),
        "citation": citation_of(source),
        "origin": download.origin,
        "fetched": download.fetched,
        "bytes": download.bytes,
        "sha256": download.sha256,
    }
    write_json(record, output)
