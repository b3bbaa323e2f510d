import numpy as np
import pandas as pd
import pytest
from scipy import stats

from omicsweave.association import qtl
from omicsweave.association.methods.qtl import scan as qtl_scan
from omicsweave.errors import DataError, DataWarning
from tests.support import load_block, load_sheet, material

pytestmark = pytest.mark.filterwarnings("ignore::omicsweave.errors.DataWarning")


def study(n=120, size=60, seed=0):
    """Variant i lies beside gene i, 3 Mb from the next; v0 acts on g0 in cis and g9 in trans."""
    rng, samples = np.random.default_rng(seed), [f"s{i}" for i in range(n)]
    genotypes = pd.DataFrame(rng.binomial(2, 0.3, (n, size)), samples, dtype=float).add_prefix("v")
    mrna = pd.DataFrame(rng.normal(size=(n, size)), samples).add_prefix("g")
    mrna[["g0", "g9"]] += 1.5 * genotypes[["v0"]].to_numpy()
    places = pd.DataFrame({"chromosome": 1 + np.arange(size) % 2, "start": np.arange(size) * 1.5e6})
    options = {
        "variant_positions": places.set_axis(genotypes.columns),
        "positions": {"mrna": places.set_axis(mrna.columns)},
    }
    return genotypes, {"mrna": mrna}, options


MATRIX_EQTL_RUNS = {
    "linear_covariates": {},
    "linear_no_covariates": {"covariates": None},
    "anova_covariates": {"model": "anova"},
    "linear_covariates_thresholded": {"cis_threshold": 0.02, "trans_threshold": 0.01},
}


@pytest.mark.parametrize(
    ("cohort", "reference", "options"),
    [
        *(("synthetic_qtl", f"synthetic_qtl/{name}", o) for name, o in MATRIX_EQTL_RUNS.items()),
        ("synthetic_qtl", "synthetic_qtl/normal_scores", {"transform": "ranks"}),
        *(("eqtl_example", name, options) for name, options in MATRIX_EQTL_RUNS.items()),
    ],
)
def test_it_equals_matrix_eqtl(cohort, reference, options):
    def places(name):
        return pd.read_csv(material(f"data/{cohort}/{name}_positions.tsv"), sep="\t", index_col=0)

    expected = pd.read_csv(
        material(f"reference/eqtl/{reference}.tsv"), sep="\t", index_col=[0, 1, 2]
    )
    pairs = qtl(
        load_block(cohort, "genotype"),
        {"mrna": load_block(cohort, "mrna")},
        variant_positions=places("snp"),
        positions={"mrna": places("gene")},
        **{"covariates": load_sheet(cohort), "transform": "none", "min_maf": 0} | options,
    ).tables["pairs"]
    pairs = pairs.set_index(["kind", "variant", "feature"])
    assert set(pairs.index) == set(expected.index)
    names = {"pvalue": "p_value", "FDR": "q_value", "beta": "effect"}
    expected = expected.rename(columns=names)
    if (cohort, options) == ("synthetic_qtl", {"model": "anova"}):
        # There Matrix eQTL gives a missing call the commonest genotype.
        expected = expected.drop(index=["v02", "v06"], level="variant").drop(columns="q_value")
    np.testing.assert_allclose(pairs.loc[expected.index, expected.columns], expected, rtol=1e-8)


def test_each_pair_is_a_regression_however_the_work_is_cut(monkeypatch):
    genotypes, blocks, options = study()
    whole = qtl(genotypes, blocks, transform="none", **options)
    for name, value in {
        "FEATURE_CELLS": 120 * 25,
        "VARIANT_CELLS": 120 * 17,
        "CIS_WIDTH": 4,
        "TRANS_WIDTH": 7,
    }.items():
        monkeypatch.setattr(qtl_scan, name, value)
    shuffled = {"mrna": blocks["mrna"].sample(frac=1, random_state=0)}
    cut = qtl(genotypes[::-1], shuffled, transform="none", **options)
    pd.testing.assert_frame_equal(whole.tables["pairs"], cut.tables["pairs"])
    pd.testing.assert_frame_equal(whole.features, cut.features)
    assert whole.tables["pairs"]["kind"].value_counts().to_dict() == {"trans": 3540, "cis": 60}
    for row in whole.tables["pairs"][::400].itertuples():
        line = stats.linregress(genotypes[row.variant], blocks["mrna"][row.feature])
        assert (row.effect, row.p_value) == pytest.approx((line.slope, line.pvalue))


def test_planted_loci_are_found_whatever_the_chromosomes_are_called():
    genotypes, blocks, options = study()
    plain = qtl(genotypes, blocks, **options)
    hits = plain.tables["pairs"].query("q_value < 0.01")
    assert hits[["kind", "variant", "feature"]].to_numpy().tolist() == [
        ["cis", "v0", "g0"],
        ["trans", "v0", "g9"],
    ]
    assert plain.features.query("q_value < 0.01")["feature"].tolist() == ["g0"]
    options["variant_positions"]["chromosome"] = "chr" + options["variant_positions"][
        "chromosome"
    ].astype(str)
    pd.testing.assert_frame_equal(
        qtl(genotypes, blocks, **options).tables["pairs"], plain.tables["pairs"]
    )


@pytest.mark.parametrize("model", ["linear", "anova"])
def test_outliers_gaps_and_rare_genotypes_keep_the_error_rate(model):
    rng = np.random.default_rng(0)
    genotypes = pd.DataFrame(rng.binomial(2, 0.1, (100, 200))).mask(rng.random((100, 200)) < 0.03)
    skewed = pd.DataFrame(rng.lognormal(0, 2, (100, 500))).mask(rng.random((100, 500)) < 0.1)
    result = qtl(genotypes, skewed, model=model, trans_threshold=0.05)
    p, (n_tests,) = result.tables["pairs"]["p_value"], result.tables["tests"]["n_tests"][1:]
    assert len(p) / n_tests == pytest.approx(0.05, abs=0.004)
    assert (p < 1e-4).sum() / n_tests < 2e-4


def test_the_kept_pairs_are_bounded_and_the_best_survive(monkeypatch):
    genotypes, blocks, options = study()
    whole = qtl(genotypes, blocks, **options).tables["pairs"].query("kind == 'trans'")
    monkeypatch.setattr(qtl_scan, "MOST_PAIRS", 500)
    monkeypatch.setattr(qtl_scan, "TRANS_WIDTH", 7)
    with pytest.warns(DataWarning, match="Too many pairs in trans"):
        kept = qtl(genotypes, blocks, **options).tables["pairs"].query("kind == 'trans'")
    assert 100 < len(kept) <= 500
    np.testing.assert_allclose(kept["p_value"], whole["p_value"][: len(kept)])


def test_three_steps_lead_from_the_variant_through_its_mediator():
    genotypes, blocks, options = study(n=300)
    phenotype = blocks["mrna"]["g0"] + np.random.default_rng(1).normal(size=300)
    result = qtl(genotypes, blocks, phenotype=phenotype, step_fdr=0.01, **options)
    chains = result.tables["chains"].set_index("feature")
    assert set(chains["variant"]) == {"v0"}
    assert chains["complete"].to_dict() == {"g0": True, "g9": True}
    assert chains["conditional_p_value"]["g0"] > 0.01 > chains["conditional_p_value"]["g9"]
    unrelated = qtl(
        genotypes, blocks, phenotype=phenotype.set_axis(phenotype.index[::-1]), **options
    )
    assert unrelated.tables["chains"].empty


def test_a_patients_second_sample_adds_no_evidence():
    genotypes, blocks, options = study(n=40)
    twice = [pd.concat([t, t.rename(index="{}b".format)]) for t in (genotypes, blocks["mrna"])]
    patients = twice[0].index.to_series().str.rstrip("b")
    doubled = qtl(twice[0], {"mrna": twice[1]}, patients=patients, **options)
    pd.testing.assert_frame_equal(doubled.features, qtl(genotypes, blocks, **options).features)


def test_variants_that_cannot_be_tested_are_named():
    genotypes, blocks, options = study()
    genotypes["v3"], genotypes["v4"], genotypes["v5"] = 2.0, np.nan, np.arange(120) == 0
    with pytest.warns(DataWarning, match=r"monomorphic \('v3'\).*missing \('v4'\).*min_maf.*'v5'"):
        result = qtl(genotypes.astype(float), blocks, **options)
    assert not result.tables["pairs"]["variant"].isin(["v3", "v4", "v5"]).any()
    with pytest.raises(DataError, match=r"No variant can be tested.*'v3'"):
        qtl(genotypes[["v3"]], blocks, **options)
    with pytest.raises(DataError, match="not those of 'v1'"):
        qtl(genotypes[["v0"]].assign(v1=-9.0), blocks)


def test_a_confounded_phenotype_costs_only_the_three_steps():
    genotypes, blocks, options = study()
    site = pd.Series(np.resize(["x", "y"], 120), genotypes.index)
    with pytest.warns(DataWarning, match="confounded with the covariate 'site'"):
        result = qtl(genotypes, blocks, phenotype=site, covariates=site.to_frame("site"), **options)
    assert "chains" not in result.tables
    assert result.features["feature"][0] == "g0"
