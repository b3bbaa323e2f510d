"""Look up a cohort's feature ids online, so that prepare needs no network."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from omicsweave.config.files import localise
from omicsweave.config.identity import query_of
from omicsweave.io.output import write_json
from omicsweave.prepare.collapsing import merge_repeats
from omicsweave.prepare.journal import Journal
from omicsweave.prepare.loading import load_blocks
from omicsweave.prepare.roster import read_roster
from omicsweave.sources.mygene import look_up


def main(output: Path, settings: Mapping[str, Any]) -> None:
    """Fill the cache for each block with ``map_ids: mygene``, and record how many ids were sent."""
    cohort, sent = localise(settings, output.parents[2]), {}
    specs = {name: spec for name, spec in cohort["blocks"].items() if spec["map_ids"] == "mygene"}
    for block in load_blocks(specs, read_roster(cohort, Journal())):
        merge_repeats(block)  # Prepare asks the cache for the ids as this leaves them.
        query = query_of(block.spec, cohort["species"])
        sent[block.name] = look_up(block.matrix.features, query, cohort["downloads"])
    write_json({"terms_sent": sent}, output)
