"""Enrichment, survival and embedding: speed beside their peers, and error rates on null data."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.harness import (
    Row,
    at_most,
    case,
    cpu_seconds,
    r_peer,
    shared,
    shared_block,
    speed_up,
)


@case("enrichment")
def over_representation_speed() -> Iterator[Row]:
    import gseapy

    from omicsweave.interpret.enrichment import over_representation
    from omicsweave.io.gene_sets import load_gene_sets, shipped_sets

    def load() -> dict:
        shipped_sets.cache_clear()
        return load_gene_sets()

    seconds, collections = cpu_seconds(load)
    yield at_most("Load the shipped GO sets", seconds, 0.2, "s")

    rng = np.random.default_rng(1)
    background = rng.choice(collections["go_bp"].genes.to_numpy(), 15_000, replace=False).tolist()
    lists = {str(n): rng.choice(background, 500, replace=False).tolist() for n in range(24)}
    seconds = cpu_seconds(lambda: over_representation(lists, collections, background, max_p=0.05))[
        0
    ]
    job = "Over-representation of 500 genes"
    yield at_most(f"{job} in all of GO, per list of 24", 1000 * seconds / 24, 20, "ms")

    process = {"go_bp": collections["go_bp"]}
    sets = process["go_bp"].within(background, 10, 500).as_mapping()
    ours = cpu_seconds(lambda: over_representation({"": lists["0"]}, process, background))[0]
    theirs = cpu_seconds(lambda: gseapy.enrich(lists["0"], sets, background=background), 1)[0]
    yield speed_up(f"{job} in GO BP, one list", ours, "gseapy", theirs, 2)


@case("ranked_enrichment")
def rank_test_speed_and_level() -> Iterator[Row]:
    from omicsweave import ROOT
    from omicsweave.interpret.enrichment_ranks import rank_test
    from omicsweave.io.gene_sets import shipped_sets

    data, sets = shared_block("gbm_subtypes", "mrna"), {"go_bp": shipped_sets("go_bp")}
    sheet = shared("data/gbm_subtypes/samples.tsv")
    scaled = (data - data.mean()) / data.std()
    groups = pd.get_dummies(pd.read_csv(sheet, sep="\t", index_col=0)["label"], dtype=float)
    group = groups[["Mesenchymal"]]
    scores = scaled.T @ group
    ours = cpu_seconds(lambda: rank_test(scores, sets, data, group))[0]
    files = shared("data/gbm_subtypes/mrna.tsv.gz"), sheet, ROOT / "resources" / "go_bp.gmt.gz"
    theirs = r_peer("camera.R", ["limma"], *files)
    job = "Rank test of GO BP on glioblastoma mRNA"
    yield speed_up(job, ours, "limma camera", theirs[0] if theirs else None, 2)

    rng, tables = np.random.default_rng(1), []
    for _ in range(40):
        noise = pd.DataFrame(rng.standard_normal((len(data), 5)), data.index)
        tables.append(rank_test(scaled.T @ noise, sets, data, noise))
    p = np.concatenate([table["p_value"] for table in tables])
    alarms = np.concatenate([table.groupby("list")["q_value"].min() < 0.05 for table in tables])
    yield at_most(f"{job}, 200 random scores: share of p < 0.05", np.mean(p < 0.05), 0.055)
    yield at_most(f"{job}, 200 random scores: share with any q < 0.05", alarms.mean(), 0.05)


@case("survival")
def survival_speed() -> Iterator[Row]:
    from omicsweave.interpret.survival import cox_model, group_survival

    path = shared("data/kirc_survival/samples.tsv")
    sheet = pd.read_csv(path, sep="\t", index_col=0)
    fit_seconds, model = cpu_seconds(lambda: cox_model(sheet[["age", "stage"]], sheet), 10)
    test_seconds = cpu_seconds(lambda: group_survival(sheet["stage"], sheet))[0]
    theirs = r_peer("survival.R", ["survival"], path)
    job = "Cox model with term tests and hazards check, 444 patients"
    yield speed_up(job, fit_seconds, "R survival", theirs[0] if theirs else None, 2)
    job = "Log-rank test with 9,999 permutations, 444 patients (peer scaled from 200)"
    yield speed_up(job, test_seconds, "R survdiff", 9999 * theirs[1] if theirs else None, 20)
    if theirs:
        gap = np.abs(model.terms["coefficient"] - theirs[2:]).max()
        yield at_most("Cox coefficients: largest difference from R", gap, 1e-6)


@case("paired_errors")
def paired_level() -> Iterator[Row]:
    """Patients differ in level and in trend, with heavy tails, but share no change."""
    from omicsweave.interpret.associations import associate

    for n, each in ((5, 2), (12, 2), (40, 2), (8, 3), (17, 3), (12, 6)):
        rng, patients = np.random.default_rng(n), pd.Series(np.repeat(np.arange(n), each))
        week = np.tile(np.arange(each), n)
        level, slope = rng.standard_t(4, (2, n, 2000))[:, patients]
        scores = 2 * level + slope * (week[:, None] - 0.5) + rng.standard_t(4, level.shape)
        sheet = pd.DataFrame({"week": week, "visit": week.astype(str)})
        table = associate(pd.DataFrame(scores), sheet, patients)
        rate = (table["p_value"] < 0.05).groupby(table["variable"]).mean().max()
        yield at_most(
            f"Paired test, {n} patients x {each}, no change: share of p < 0.05", rate, 0.06
        )


@case("survival_errors")
def few_events_level() -> Iterator[Row]:
    """Scores follow age, which alone decides survival."""
    from omicsweave.interpret.survival import scores_against_survival

    for n, share in ((20, 0.8), (80, 0.2), (200, 0.5)):
        rng, p = np.random.default_rng(n), []
        for _ in range(300):
            sheet = pd.DataFrame({"age": rng.normal(size=n), "stage": rng.choice(list("abc"), n)})
            time = rng.exponential(np.exp(-0.7 * sheet["age"]))
            limit = rng.uniform(0, 2 * np.quantile(time, share), n)
            survival = pd.DataFrame(
                {"time": np.minimum(time, limit), "event": 1.0 * (time < limit)}
            )
            scores = pd.DataFrame(rng.normal(size=(n, 20))).add(sheet["age"], axis=0)
            p += scores_against_survival(scores, survival, sheet)["p_value"].dropna().tolist()
        job = f"Adjusted Cox test of null scores, {n} patients, about {n * share:.0f} events"
        yield at_most(f"{job}: share of p < 0.05", np.mean(np.array(p) < 0.05), 0.06)


@case("markers")
def marker_speed() -> Iterator[Row]:
    from omicsweave.interpret.markers import find_markers

    values = pd.DataFrame(np.random.default_rng(1).random((100_000, 1000)).T, copy=False)
    groups = pd.Series(np.arange(1000) % 4)
    seconds = cpu_seconds(lambda: find_markers(values, groups, kind="methylation"), 1)[0]
    yield Row("Markers of 4 subtypes, 1,000 patients x 100,000 probes", f"{seconds:.3g} s")


@case("tsne")
def tsne_speed() -> Iterator[Row]:
    from sklearn.manifold import TSNE, trustworthiness

    from omicsweave.numerics.embedding import embed, joint_components

    points = joint_components([shared_block("kirc_survival", "protein").to_numpy()])
    ours, layout = cpu_seconds(lambda: embed(points))
    with warnings.catch_warnings(action="ignore"):
        theirs, peer = cpu_seconds(lambda: TSNE(random_state=1).fit_transform(points), 1)
    yield speed_up("t-SNE of 446 samples", ours, "scikit-learn", theirs, 2)
    loss = trustworthiness(points, peer) - trustworthiness(points, layout)
    yield at_most("t-SNE: trustworthiness lost against scikit-learn", loss, 0.01)
