"""A lab's cohort, as its facilities deliver it, against a clean copy."""

import numpy as np
import pandas as pd
import yaml

from omicsweave.io.prepared import load_cohort
from omicsweave.simulate.cohort import simulate_cohort
from tests.support import read_result, run_steps

CONFIG = r"""
cohorts:
  lab:
    samples: clinical.xlsx
    label: Response
    survival: {time: OS (days), event: Vital status}
    covariates: [Age]
    blocks:
      rna: {path: counts.txt.gz, kind: counts, sample_column: RNA id, batch: Run}
      epic:
        path: betas.csv
        kind: methylation
        sample_column: Sentrix
        probe_map: manifest.csv
        collapse: promoter
      protein:
        path: proteinGroups.txt
        kind: intensity
        sample_pattern: ^Reporter intensity (.+)
        sample_column: Channel
        batch: Plex
    methods:
      snf: {k: 3}
"""


def test_awkward_files_give_the_result_of_their_clean_twin(tmp_path):
    drawn = simulate_cohort(
        blocks=["counts", "methylation", "protein"],
        n_samples=120,
        n_normals=0,
        n_genes=300,
        n_proteins=60,
        missing_assays=0,
    )
    rng, known = np.random.default_rng(0), drawn.sheets["samples"]
    rna, epic, protein = (
        block.iloc[np.sort(rng.permutation(120)[:count])].T
        for block, count in zip(drawn.blocks.values(), (116, 108, 85), strict=True)
    )
    sheet = known[["response", "os_days", "os_event", "age", "batch"]]
    sheet = sheet.set_axis(["Response", "OS (days)", "Vital status", "Age", "Run"], axis="columns")
    sheet = sheet.assign(Plex=np.arange(120) % 6)

    clean, lab = tmp_path / "clean", tmp_path / "lab"
    clean.mkdir(), lab.mkdir()
    twin = yaml.safe_load(CONFIG)
    twin["cohorts"]["lab"]["samples"] = "sheet.tsv"
    for name, values in {"sheet": sheet, "rna": rna, "epic": epic, "protein": protein}.items():
        values.to_csv(clean / f"{name}.tsv", sep="\t")
    for name, block in twin["cohorts"]["lab"]["blocks"].items():
        kept = {key: block[key] for key in ("kind", "batch") if key in block}
        twin["cohorts"]["lab"]["blocks"][name] = {"path": f"{name}.tsv", **kept}

    def own_names(values, pattern):
        return pd.Series(
            [pattern.format(at) for at in rng.permutation(values.shape[1])], values.columns
        )

    ids = {
        "RNA id": own_names(rna, "{:04}"),
        "Sentrix": own_names(epic, "2051{}_R01C01"),
        "Channel": own_names(protein, "{} TMT"),
    }
    clinical = sheet.assign(
        **ids, **{"Vital status": sheet["Vital status"].map({1: "Dead", 0: "Alive"})}
    )
    with pd.ExcelWriter(lab / "clinical.xlsx", engine="openpyxl") as book:
        clinical.sample(frac=1, random_state=0).to_excel(book, sheet_name="Patients", startrow=2)
        book.sheets["Patients"]["A1"] = "Clinical data, frozen in May"

    reads = rna.rename(columns="/data/" + ids["RNA id"] + ".sorted.bam").sort_index(axis="columns")
    reads.insert(0, "Length", 1500)
    reads.loc["__no_feature"] = 10**7
    reads.rename_axis("Geneid").to_csv(lab / "counts.txt.gz", sep="\t")

    probes = pd.Index([f"cg{at:08}" for at in range(2 * len(epic))], name="IlmnID")
    betas = pd.concat([epic, 1 - epic]).set_axis(probes + "_TC21").rename(columns=ids["Sentrix"])
    betas.T.to_csv(lab / "betas.csv", sep=";", decimal=",")
    regions = np.repeat(["TSS200", "Body"], len(epic))
    manifest = pd.DataFrame(
        {"UCSC_RefGene_Name": [*epic.index] * 2, "UCSC_RefGene_Group": regions}, probes
    )
    (lab / "manifest.csv").write_text("Illumina, Inc.\n[Assay]\n" + manifest.to_csv())

    groups = protein.fillna(0).rename(columns="Reporter intensity " + ids["Channel"])
    groups.assign(Peptides=7, Intensity=1e9, Reverse="").to_csv(lab / "proteinGroups.txt", sep="\t")

    assert len(CONFIG.splitlines()) < 30
    skip = ("check_annotation", "quality", "interpret", "report")
    ours, theirs = run_steps(lab, yaml.safe_load(CONFIG), skip), run_steps(clean, twin, skip)
    cohort, expected = (load_cohort(outdir / "lab/prepared") for outdir in (ours, theirs))
    assert cohort.assays.sum().tolist() == [116, 108, 85]
    pd.testing.assert_frame_equal(cohort.design, expected.design)
    for name, block in expected.blocks.items():
        pd.testing.assert_frame_equal(cohort.blocks[name].values, block.values, atol=1e-9)
    pd.testing.assert_frame_equal(
        *(read_result(outdir / "lab/snf/clusters.tsv") for outdir in (ours, theirs))
    )
