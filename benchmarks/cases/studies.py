"""The published studies, from an empty cache to their reports, against the tests' local server."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.harness import Row, Usage, at_most, case, measure, shared, shared_block


@contextmanager
def study_run(
    name: str, publish: Callable[[Any, dict], Any]
) -> Iterator[tuple[Usage, pd.DataFrame]]:
    """Run a shipped study on two cores, once ``publish`` has filled the server."""
    from tests.sources.server import Services
    from tests.studies.public import study_config
    from tests.support import write_config

    with tempfile.TemporaryDirectory() as scratch, Services() as services:
        folder = Path(scratch)
        config = study_config(name, services, folder / "cache")
        publish(services, config)
        command = [sys.executable, "-m", "omicsweave", "run", write_config(folder, config)]
        usage = measure([*command, "--cores", 2], env=os.environ | {"no_proxy": "*"})
        table = pd.read_csv(folder / "results" / "study" / "comparison.tsv", sep="\t")
        yield usage, table.set_index(["task", "method", "measure"]).sort_index()


def cost(job: str, usage: Usage) -> Row:
    """State what a whole run took."""
    return Row(job, f"{usage.cpu:.0f} CPU s")


@case("study_drivers", slow=True)
def study_drivers() -> Iterator[Row]:
    """Four simulated cohorts with the sample counts of the real files, and 20,000 genes."""
    from tests.studies.public import publish_drivers

    with study_run("drivers_2020", lambda services, _: publish_drivers(services)) as (usage, table):
        job = "drivers_2020 at real size (simulated files), empty cache to report"
        yield at_most(f"{job}, two cores", usage.wall, 300, "s")
        yield cost(job, usage)
        tumours = table.xs("tumours", level="measure")
        kept = int((tumours["same_settings"] == tumours["published"]).sum())
        job = "drivers_2020: prepared cohorts with the published number of tumours"
        yield Row(job, f"{kept} of {len(tumours)}", target="all 8", met=kept == 8)


@case("study_figures", slow=True)
def study_figures() -> Iterator[Row]:
    """The real glioblastoma and STATegRa data; the liver files are simulated and small."""
    from tests.studies import public

    def publish(services: Any, config: dict) -> None:
        names = ("mrna", "methylation", "protein")
        sheet = pd.read_csv(shared("data/gbm_subtypes/samples.tsv"), sep="\t", index_col=0)
        blocks = {name: shared_block("gbm_subtypes", name) for name in names}
        public.publish_gbm(services, blocks, sheet["label"])
        public.publish_liver(services)

    with study_run("subtypes_2020", publish) as (usage, table):
        yield cost("subtypes_2020 (real glioblastomas, small simulated liver files)", usage)
        accuracy = table.xs("accuracy", level="measure").loc["gbm"]
        for method, allowed in (("snf", 0), ("diablo", 0.08), ("bcc", None), ("icluster", None)):
            published, same, defaults = accuracy.loc[method]
            yield Row(
                f"subtypes_2020: {method} accuracy on glioblastoma, published settings",
                f"{same:.2f}",
                f"published: {published:.2f}",
                f"{defaults:.2f} with our defaults",
                "" if allowed is None else f"within {allowed:g}",
                None if allowed is None else bool(abs(same - published) <= allowed + 1e-9),
            )

    data = shared("data/stategra_gbm").parent
    with study_run("stategra", lambda s, _: public.publish_real_stategra(s, data)) as (
        usage,
        table,
    ):
        yield cost("stategra (real data)", usage)
        for method, limit in (("disco", 5e-5), ("jive", 1e-6)):
            rows = table.loc["components", method]
            gap = (rows["same_settings"] - rows["published"]).abs().max(skipna=False)
            yield at_most(
                f"stategra: largest difference from {method}'s published figures", gap, limit
            )


@case("study_simulated", slow=True)
def study_simulated() -> Iterator[Row]:
    """The breast study on a simulated file of the real size, and the 16 designs with one seed."""
    from tests.studies.public import publish_breast

    with study_run("breast_2021", lambda services, _: publish_breast(services)) as (usage, _):
        yield cost("breast_2021 at real size (simulated file)", usage)
    with study_run("simulations_2020", lambda _, c: c["designs"].update(seeds=1)) as (usage, table):
        yield cost("simulations_2020, 16 designs, one seed", usage)
        means = table.xs("accuracy", level="measure").groupby("method").mean()
        for method, (published, same, defaults) in means.dropna().iterrows():
            job = f"simulations_2020: {method} mean accuracy, published settings"
            yield Row(
                job,
                f"{same:.2f}",
                f"published: {published:.2f}",
                f"{defaults:.2f} with our defaults",
            )
