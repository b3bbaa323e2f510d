"""Reading large files, beside pandas."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, at_most, case, cpu_seconds, measure

READ = (
    "import sys; from omicsweave.io.block import read_block;"
    "read_block({'path': sys.argv[1], 'kind': 'methylation'})"
)
PANDAS = "import sys, pandas; pandas.read_csv(sys.argv[1], sep='\\t', index_col=0)"


def _write_betas(path: Path, rows: int, columns: int) -> None:
    import numpy as np

    cells = np.char.mod("%.4f", np.random.default_rng(1).beta(0.5, 0.5, (7, columns)))
    lines = ["\t".join(row) for row in cells]
    with path.open("w") as stream:
        print("id", *(f"c{at}" for at in range(columns)), sep="\t", file=stream)
        stream.writelines(f"r{at}\t{lines[at % len(lines)]}\n" for at in range(rows))


@case("reading")
def reading() -> Iterator[Row]:
    """Read a matrix either way round, in a process of its own; then give genes their segments."""
    import numpy as np
    import pandas as pd

    from omicsweave.io.block import read_block
    from omicsweave.io.probe_map import placed_genes
    from omicsweave.io.segments import on_genes

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.tsv")
        for where, shape in {"columns": (50_000, 1000), "rows": (1000, 50_000)}.items():
            _write_betas(path, *shape)
            ours, theirs = (measure([sys.executable, "-c", one, path]) for one in (READ, PANDAS))
            job = f"Read 50,000 probes x 1,000 samples, with samples in {where}"
            ratio, peer = ours.cpu / theirs.cpu, f"pandas: {theirs.cpu:.3g} s"
            result, met = f"{ratio:.2f} times", ratio <= 1.2
            yield Row(job, f"{ours.cpu:.3g} s", peer, result, "at most 1.2 times", met)
            yield at_most(f"{job}: peak memory, for 0.37 GiB of values", ours.peak_gib, 0.75, "GiB")

        rng = np.random.default_rng(1)
        places = [range(1000), range(1, 23), range(1, 250_000_000, 25_000_000)]
        rows = pd.MultiIndex.from_product(places, names=["ID", "chrom", "start"]).to_frame()
        rows["end"], rows["seg.mean"] = (
            rows["start"] + 24_999_999,
            rng.normal(size=len(rows)).round(4),
        )
        rows.to_csv(path, sep="\t", index=False)
        genes, spec = (
            placed_genes({}, "GRCh37", coding=True),
            {"path": path, "kind": "copy_number"},
        )
        seconds, _ = cpu_seconds(lambda: on_genes(read_block(spec), genes), 1)
        yield at_most(
            "Read 220,000 segments of 1,000 tumours, and map them to genes", seconds, 3, "s"
        )
