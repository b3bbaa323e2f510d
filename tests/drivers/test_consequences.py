"""Exclusivity, subtypes, survival and effects of drivers."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import expit
from scipy.stats import hypergeom

from omicsweave.drivers import driver_interactions
from omicsweave.drivers.consequences import driver_effects, drivers_and_survival, drivers_by_subtype
from omicsweave.drivers.core.tails import overlap_test
from omicsweave.drivers.report.figures.genes import genome_plot
from omicsweave.drivers.report.figures.oncoprint import oncoprint


def confounded(seed, n=300):
    """Twenty drivers that depend on the burden and the subtype, and not on each other."""
    rng = np.random.default_rng(seed)
    burden, subtype = rng.normal(size=n), rng.integers(2, size=n)
    odds = -1.5 + 1.2 * burden[:, None] + np.outer(2 * subtype - 1, rng.choice([-1.2, 1.2], 20))
    altered = pd.DataFrame(1 * (rng.random((n, 20)) < expit(odds))).add_prefix("g")
    tumours = pd.DataFrame({"n_mutations": np.exp(5 + burden).round() + altered.sum(axis=1)})
    return altered, tumours, pd.Series(subtype).map({0: "a", 1: "b"})


def test_burden_and_subtype_make_no_interaction():
    altered, tumours, _ = confounded(0)
    assert (driver_interactions(altered)["q_value"] < 0.05).sum() > 50
    assert (driver_interactions(altered, tumours)["q_value"] < 0.05).sum() > 50
    p = pd.concat(driver_interactions(*confounded(seed))["p_value"] for seed in range(5))
    assert 0.02 < (p < 0.05).mean() < 0.075
    assert p.min() > 0.05 / len(p)


def test_true_exclusivity_and_co_occurrence_remain():
    altered, tumours, subtypes = confounded(1)
    altered["g1"] = altered["g0"][::-1].to_numpy() * (1 - altered["g0"])
    altered["g3"] = altered["g3"].where(altered.index % 2 == 0, altered["g2"])
    altered["g5"] = altered["g4"]
    altered = altered.astype(float).mask(np.eye(*altered.shape, dtype=bool))
    table = driver_interactions(altered, tumours, subtypes, pd.Series({"g4": "12", "g5": "12"}))
    found = table[table["q_value"] < 0.01].set_index(["gene", "other"])["relation"]
    assert found.to_dict() == {("g0", "g1"): "exclusive", ("g2", "g3"): "co-occurring"}


@pytest.mark.parametrize("half", [5, 32, 40, 300])
def test_with_equal_chances_the_test_is_fishers(half):
    tumours = np.arange(2 * half)[None]
    first, second = tumours < half, tumours >= half - 2
    expected, fewer, _ = overlap_test(first, second, np.full(tumours.shape, 0.3))
    law = hypergeom(2 * half, half, half + 2)
    exact = (law.mean(), law.cdf(2) - law.pmf(2) / 2)
    assert (*expected, *fewer) == pytest.approx(exact, rel=1e-9, abs=0)


def test_a_driver_of_one_subtype_a_worse_survival_and_a_lower_protein_are_found():
    rng = np.random.default_rng(0)
    altered = pd.DataFrame(1 * (rng.random((300, 10)) < 0.3)).add_prefix("g")
    subtypes = pd.Series(np.where(rng.random(300) < 0.2 + 0.6 * altered["g0"], "a", "b"))
    table = drivers_by_subtype(altered, subtypes).query("q_value < 0.05").set_index("gene")
    assert table["commonest_in"].to_dict() == {"g0": "a"}
    assert table.at["g0", "share_a"] == altered["g0"][subtypes == "a"].mean()

    endpoints = {
        name: pd.DataFrame({"time": rng.exponential(1 / ratio ** altered["g1"]), "event": 1.0})
        for name, ratio in (("death", 3.0), ("relapse", 1.0))
    }
    best = drivers_and_survival(altered, endpoints).query("q_value < 0.01").squeeze()
    assert (best["gene"], best["endpoint"]) == ("g1", "death")
    assert best["lower"] < 3 < best["upper"]

    protein = pd.DataFrame(rng.normal(size=(300, 10))).add_prefix("ab")
    protein["ab2"] -= 2 * altered["g2"]
    genes = pd.Series(altered.columns, protein.columns)
    best = driver_effects(altered, {"rppa": protein}, genes=genes).query("q_value < 0.01").squeeze()
    assert best[["gene", "block", "feature"]].tolist() == ["g2", "rppa", "ab2"]
    assert best["change"] == pytest.approx(-2, abs=0.3)


def test_the_oncoprint_gives_each_assays_share_among_the_tumours_measured():
    cells = pd.DataFrame(
        {
            "gene": "CDKN2A",
            "sample": list("abcde"),
            "state": ["deep loss", "loss", "neutral", "neutral", "not measured"],
            "mutation": ["truncating mutation", *["neutral"] * 4],
            "burden": np.nan,
        }
    )
    ax = Figure().subplots()
    assert oncoprint(cells, ax=ax) is ax.figure
    assert [text.get_text() for text in ax.texts] == ["mutated", "20%", "copy no.", "50%"]


def test_the_genome_plot_names_only_the_strongest_genes_of_a_crowded_arm():
    crowd = pd.DataFrame({"chromosome": "8", "start": 1e8 + 1e5 * np.arange(30)})
    apart = pd.DataFrame({"chromosome": ["1", "1", "2", "2"], "start": [1e6, 2e8] * 2})
    genes = pd.concat([crowd, apart], ignore_index=True)
    genes = genes.assign(gene=genes.index.astype(str), evidence=50.0 - genes.index)
    figure = genome_plot(genes.assign(listed=genes.index < 33, group="gain"), "Z")
    assert figure.axes[0].artists[0].names == ["0", "1", "30", "31", "32"]
