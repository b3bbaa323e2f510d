"""Arms and focal peaks of copy number."""

import numpy as np
import pandas as pd
import pytest

from omicsweave.drivers import copy_number_peaks, driver_consensus
from omicsweave.errors import DataError, DataWarning
from omicsweave.io.genes import gene_table
from tests.drivers.cohorts import flat_segments, random_events, segments_with

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def around(gene, tumours, value, rng, genome="GRCh38"):
    chromosome, start, end = gene_table(genome).loc[gene, ["chromosome", "start", "end"]]
    for tumour in tumours:
        left, right = rng.exponential(1e6, 2).astype(int)
        yield tumour, chromosome, start - left, end + right, value


@pytest.fixture(scope="module")
def segments():
    rng = np.random.default_rng(0)
    events = [
        *random_events(rng, 80),
        *((tumour, "8", 46e6, 146e6, 0.4) for tumour in range(0, 80, 2)),
        *((tumour, "3", 1, 199e6, -0.6) for tumour in range(40)),
        *around("MYC", range(20), 1.2, rng),
        *around("CDK4", range(20, 40), 1.5, rng),
        *around("MDM2", range(30, 45), 1.5, rng),
        *around("PTEN", range(50, 70), -1, rng),
        # Deletions within a huge gene, and an inherited variant of 8 kb.
        *((t, "3", 60e6 + t * 5000, 60.5e6 + t * 5000, -1) for t in range(40, 65)),
        *((tumour, "1", 85_400_000, 85_408_000, 1) for tumour in range(30)),
    ]
    return segments_with(80, events)


@pytest.fixture(scope="module")
def found(segments):
    return copy_number_peaks(segments, genome="GRCh38")


def test_each_planted_peak_is_found_once_and_holds_its_gene(found):
    peaks = found.details["peaks"].query("listed")
    wanted = {"MYC": "8q24 gain", "CDK4": "12q1. gain", "MDM2": "12q15 gain", "PTEN": "10q23 loss"}
    wanted["FHIT"] = "3p14 loss"
    assert len(peaks) == len(wanted)
    for gene, name in wanted.items():
        own = peaks[peaks["genes"].str.contains(rf"\b{gene}\b")].squeeze()
        assert pd.Series(own["locus"]).str.match(name).all()
        assert own["end"] - own["start"] < 2e6
        assert own["fragile"] == (gene == "FHIT")
    assert {"MYC", "PTEN"} <= set(found.top())
    assert "FHIT" not in found.top()


def test_arms_and_the_altered_share_of_the_genome(found):
    arms = found.details["arms"].query("listed").set_index(["arm", "direction"])["altered_share"]
    assert arms.to_dict() == {("8q", "gain"): 0.5, ("3p", "loss"): 0.5, ("3q", "loss"): 0.5}
    only_three = segments_with(3, [(0, "3", 1, 199e6, -0.6)])
    tumours = copy_number_peaks(only_three, genome="GRCh38").details["tumours"]
    assert tumours["fraction_lost"].tolist() == pytest.approx([0.072, 0, 0], abs=0.002)


def test_random_events_give_no_peak_even_at_the_ends_of_chromosomes():
    lists = []
    for seed in range(10):
        events = random_events(np.random.default_rng(seed), 60)
        peaks = copy_number_peaks(segments_with(60, events), genome="GRCh38").details["peaks"]
        lists.append(peaks["listed"].any())
    assert sum(lists) <= 1


def test_an_arms_gain_that_runs_past_the_centromere_is_no_peak():
    events = [(tumour, "1", 119e6, 249e6, 0.6) for tumour in range(30)]
    assert copy_number_peaks(segments_with(60, events), genome="GRCh38").details["peaks"].empty


def test_an_amplicon_that_crosses_the_centromere_is_one_peak():
    events = [(t, "7", 54e6 - t * 1e5, 56e6 + t * 4e5, 1.5) for t in range(30)]
    peaks = copy_number_peaks(segments_with(60, events), genome="GRCh38").details["peaks"]
    assert peaks["arm"].tolist() == ["7p"]


def test_order_headings_and_each_tumours_offset_do_not_matter(segments, found):
    offset = segments["sample"].str[1:].astype(int) / 64
    seg = segments.assign(
        value=segments["value"] + offset, chromosome="chr" + segments["chromosome"]
    )
    seg = seg.sample(frac=1, random_state=0).set_axis(
        ["ID", "chrom", "loc.start", "loc.end", "seg.mean"], axis=1
    )
    again = copy_number_peaks(seg, genome="hg38").details["peaks"]
    pd.testing.assert_frame_equal(
        again.query("listed"), found.details["peaks"].query("listed"), rtol=0.2
    )


def test_the_build_names_the_gene():
    events = around("EGFR", range(20), 1.5, np.random.default_rng(0), "GRCh37")
    segments = segments_with(
        40, [*events, *around("MYC", range(20, 40), 1.5, np.random.default_rng(1), "GRCh37")]
    )
    assert {"EGFR", "MYC"} <= set(copy_number_peaks(segments, genome="GRCh37").top())
    assert "MYC" not in copy_number_peaks(segments, genome="GRCh38").top()
    with pytest.raises(DataError, match="need their build"):
        copy_number_peaks(segments)


@pytest.mark.parametrize("role", ["copy_number", "calls"])
def test_gene_level_values_serve_where_there_are_no_segments(planted, role):
    blocks, truth = planted
    focal = set(truth["gene"][truth["role"] == "focal_driver"])
    peaks = copy_number_peaks(**{role: blocks[role]}).details["peaks"].query("listed")
    held = [focal & set(genes.split(", ")) for genes in peaks["genes"]]
    assert set().union(*held[: len(focal)]) == focal
    assert len(held) <= len(focal) + 1


def test_deletions_of_one_end_of_a_gene_count_as_its_losses():
    chromosome, start = gene_table().loc["JARID2", ["chromosome", "start"]]
    cut = [(t, chromosome, start + 10_000 - 4000 * t, start + 90_000, -2) for t in range(16)]
    segments = segments_with(80, [*random_events(np.random.default_rng(0), 80), *cut])
    for method in (copy_number_peaks, driver_consensus):
        result = method(copy_number=segments, genome="GRCh38")
        [gene] = result.genes.query("listed").itertuples()
        assert (gene.gene, gene.direction) == ("JARID2", "loss")
        assert 0.2 <= gene.focal_share <= gene.altered_share < 0.25
    assert result.details["altered"]["JARID2"].iloc[:16].all()


def test_a_panel_is_told_from_a_whole_genome(recwarn):
    genes = gene_table().query("gene_type == 'protein-coding'").dropna(subset="start").index
    ratios = pd.DataFrame(0.0, [f"T{i}" for i in range(20)], genes)
    copy_number_peaks(ratios)
    assert not [caught for caught in recwarn if caught.category is DataWarning]
    with pytest.warns(DataWarning, match="covers only 400 genes"):
        copy_number_peaks(ratios.iloc[:, :400])


def test_flat_tumours_have_nothing():
    result = copy_number_peaks(flat_segments(5), genome="GRCh38")
    assert result.top() == []
    assert result.details["peaks"].empty
    assert not result.details["arms"]["listed"].any()


@pytest.mark.parametrize(
    ("chromosome", "start", "end", "desert"),
    [("5", 165.5e6, 166.1e6, True), ("4", 181e6, 181.9e6, True), ("10", 89.5e6, 89.8e6, False)],
    ids=["5q34", "4q34", "PTEN"],
)
def test_deletions_in_a_gene_desert_are_fragile_and_name_no_gene_on_its_border(
    chromosome, start, end, desert
):
    rng = np.random.default_rng(0)
    reach = rng.exponential(2e5, (20, 2))
    events = [(t, chromosome, start - a, end + b, -0.9) for t, (a, b) in enumerate(reach)]
    found = copy_number_peaks(segments_with(60, events), genome="GRCh37")
    peak = found.details["peaks"].iloc[0]
    assert peak["q_value"] < 1e-6
    assert (peak["fragile"], peak["listed"], peak["n_genes"] == 0) == (desert, not desert, desert)
