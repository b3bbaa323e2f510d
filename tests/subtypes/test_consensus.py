"""The consensus calls clusters distinct only where there is a gap, and none where none recur."""

import numpy as np
import pandas as pd
import pytest

from omicsweave.errors import DataError, DataWarning
from omicsweave.numerics.agreement import adjusted_rand
from omicsweave.simulate.benchmark import benchmark_cohort
from omicsweave.subtypes import subtype_consensus
from omicsweave.subtypes.methods.subtype_consensus.gaps import Chance, gap_depth
from omicsweave.subtypes.report.verdict import MEMBER_WORDS
from omicsweave.subtypes.settings import USUAL_MEMBERS
from tests.subtypes.cohorts import cluster, correlated_noise, ids, planted, stored_blocks
from tests.subtypes.continua import SHAPES, continuum, with_clusters

pytestmark = pytest.mark.filterwarnings("ignore::omicsweave.errors.DataWarning")


def consensus(blocks, **settings):
    return cluster("subtype_consensus", blocks, **settings)


def test_the_settings_list_the_members():
    for member in (*USUAL_MEMBERS, "snf_components"):
        result = consensus(planted()[0], k=3, members=[member])
        assert adjusted_rand(planted()[1], result.labels) == 1
        assert member in MEMBER_WORDS


def test_scenario_a_is_stable_with_three_clusters():
    cohort = benchmark_cohort("A")
    result = subtype_consensus(cohort.blocks)
    assert (result.summary["verdict"], result.summary["stable"], result.k) == ("distinct", True, 3)
    assert set(result.tables["verdicts"]["verdict"]) == {"distinct"}
    assert adjusted_rand(cohort.labels, result.labels) == 1
    assert result.solutions.columns.tolist() == list(range(2, 9))
    np.testing.assert_allclose(result.tables["membership"].sum(axis=1), 1)


def test_the_published_scenario_a_is_stable():
    assert consensus(stored_blocks("sim_a_small", ("omics1", "omics2", "omics3"))).summary["stable"]


def test_a_gaps_p_value_holds_on_uniform_data():
    rng, chance, found = np.random.default_rng(0), Chance.drawn(199, 1), []
    for _ in range(300):
        points = rng.random((100, 3)) * [5, 1, 1]
        found.append(chance.p_value(gap_depth(points, points[:, 0] > 2.5), 1))
    assert 0.03 <= np.mean(np.array(found) <= 0.1) <= 0.14


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if shape != "copy number"])
def test_a_continuum_of_any_shape_is_not_distinct(shape):
    result = consensus(continuum(shape, 100, seed=5))
    assert not result.summary["stable"]
    assert len(result.summary["groups"]) == 1
    assert "distinct" not in {
        *result.tables["verdicts"]["verdict"],
        *result.tables["group_verdicts"]["verdict"],
    }


def test_a_normal_gradient_is_named_and_gives_no_group():
    result = consensus(continuum("normal", 120, seed=0))
    assert (result.summary["verdict"], result.summary["one_gradient"]) == ("overlapping", True)
    assert result.tables["distinct_groups"].columns.tolist() == ["group", "sample"]
    assert not result.groups


def test_classes_without_a_gap_overlap_and_other_assays_confirm_them():
    blocks, classes = planted(150, widths=(200, 150, 100), shift=0)
    rng = np.random.default_rng(1)
    programmes = 2 * np.eye(3)[classes] + rng.normal(0, 0.8, (150, 3))
    blocks = {n: b + 0.4 * programmes @ rng.normal(size=(3, b.shape[1])) for n, b in blocks.items()}
    result = consensus(blocks, k=3)
    assert (result.summary["verdict"], result.summary["one_gradient"]) == ("overlapping", False)
    assert result.summary["confirmed_by"] == list(blocks)
    assert adjusted_rand(classes, result.labels) > 0.6


@pytest.mark.parametrize("seed", range(3))
def test_features_shuffled_alone_give_none(seed):
    rng = np.random.default_rng(seed)
    blocks = planted(80)[0] | {"mutation": pd.DataFrame(rng.random((80, 12)) < [0.5] + [0.05] * 11)}
    shuffled = {n: pd.DataFrame(rng.permuted(b, axis=0), ids(80)) for n, b in blocks.items()}
    with pytest.warns(DataWarning, match="Do not report them as subtypes"):
        result = consensus(shuffled)
    assert (result.summary["verdict"], result.groups) == ("none", {})


def test_small_overlapping_groups_are_found_beside_the_clusters():
    blocks, classes = planted(200, k=2, widths=(150, 100, 80), shift=0.6)
    rng, wanted = np.random.default_rng(3), [ids(200)[:16], ids(200)[12:40]]
    for members, names in zip(wanted, [("block0", "block1"), ("block1", "block2")], strict=True):
        for name in names:
            blocks[name].loc[members] += rng.normal(0, 0.8, blocks[name].shape[1])
    result = consensus(blocks, k=2)
    assert adjusted_rand(classes, result.labels) == 1
    verdicts = result.tables["group_verdicts"]
    for members, assays in zip(wanted, [{"block0", "block1"}, {"block1", "block2"}], strict=True):
        (name,) = [
            g for g, own in result.groups.items() if len(own.symmetric_difference(members)) <= 1
        ]
        assert verdicts.at[name, "verdict"] == "distinct"
        assert set(verdicts.at[name, "assays"].split(", ")) == assays


@pytest.mark.parametrize("junk", ["noise", "purity"])
def test_a_block_of_noise_or_purity_costs_no_accuracy(junk):
    blocks, classes = planted(90, widths=(80, 60), shift=0.35)
    rng = np.random.default_rng(5)
    x = rng.normal(size=(90, 300)) + (junk == "purity") * np.outer(
        rng.normal(size=90), rng.normal(size=300)
    )
    result = consensus(blocks | {junk: pd.DataFrame(x, ids(90))}, k=3)
    assert result.tables["block_support"].at[junk, "weight"] < 0.1
    alone = adjusted_rand(classes, consensus(blocks, k=3).labels)
    assert adjusted_rand(classes, result.labels) >= alone - 0.04 > 0.8


def test_a_small_cluster_beside_gradients_is_stable():
    blocks, classes = with_clusters([0.91, 0.09], 10, 100, seed=0)
    result = consensus(blocks)
    assert result.summary["stable"]
    assert sorted(set(result.labels[classes == 1])) in result.summary["groups"]


def test_too_large_a_k_names_the_clusters_without_a_gap():
    blocks, classes = with_clusters([0.67, 0.33], 10, 120, seed=0)
    result = consensus(blocks, k=3)
    assert result.summary["stable"]
    groups = [sorted(set(labels)) for _, labels in result.labels.groupby(classes)]
    assert sorted(groups) == sorted(result.summary["groups"])


def replicated(noise):
    rng = np.random.default_rng(1)
    return {
        name: pd.DataFrame(block.to_numpy().repeat(5, axis=0), ids(60))
        + rng.normal(0, noise, (60, block.shape[1]))
        for name, block in correlated_noise(12).items()
    }


def test_a_patients_samples_are_no_cluster():
    patients = pd.Series(np.arange(60) // 5, ids(60))
    result = consensus(replicated(1.0), patients=patients, k=4)
    assert not result.summary["stable"]
    assert result.summary["tested_samples"] <= 12
    assert len(result.labels) == 60


def test_undeclared_replicates_are_noticed():
    with pytest.warns(DataWarning, match="treated as replicates"):
        result = consensus(replicated(0.2), k=4)
    assert not result.summary["stable"]


def test_too_few_patients_are_refused():
    with pytest.raises(DataError, match="come from 3 distinct patients"):
        consensus(planted()[0], patients=pd.Series(np.arange(60) % 3, ids(60)))


def with_outliers(blocks):
    for block in blocks.values():
        block.iloc[:3] += np.random.default_rng(2).normal(0, 5, block.shape[1])
    return blocks


def test_outliers_are_no_cluster():
    result = consensus(with_outliers(correlated_noise()))
    assert not result.summary["stable"]
    assert set(result.summary["outliers"]) >= set(ids(3))


def test_outliers_hide_no_cluster():
    blocks, classes = planted()
    result = consensus(with_outliers(blocks))
    assert result.summary["stable"]
    assert adjusted_rand(classes[3:], result.labels) == 1
    assert result.clusters["confidence"][:3].max() <= 0.5


def test_missing_assays_are_no_cluster():
    blocks = correlated_noise(90, widths=(80, 50, 50))
    blocks["block1"], blocks["block2"] = blocks["block1"][:60], blocks["block2"][30:]
    result = consensus(blocks)
    assert not result.summary["stable"]
    assert len(result.labels) == 90


def test_a_common_mutation_is_no_cluster_but_mutations_that_go_together_are():
    rng = np.random.default_rng(0)
    independent = pd.DataFrame(rng.random((90, 12)) < [0.5] + [0.02] * 11, ids(90))
    assert not consensus(independent).summary["stable"]
    assert not consensus(correlated_noise(90) | {"mutation": independent}).summary["stable"]
    chance = np.where(np.arange(90)[:, None] % 3 == np.arange(45) // 10, 0.7, 0.05)
    assert consensus(pd.DataFrame(rng.random((90, 45)) < chance, ids(90))).summary["stable"]


def test_a_gap_in_copy_number_counts_whether_or_not_kinds_are_given():
    rng, gained = np.random.default_rng(0), np.arange(90)[:, None] % 3 == 0
    blocks = {
        "mrna": pd.DataFrame(rng.normal(size=(90, 100)), ids(90)),
        "copies": pd.DataFrame(gained + rng.normal(0, 0.15, (90, 60)), ids(90)),
    }
    result = consensus(blocks, kinds={"copies": "copy_number"})
    assert (result.summary["verdict"], result.summary["rests_on"]) == ("distinct", "copies")
    assert (result.summary["tested_blocks"], result.summary["tested_samples"]) == (["copies"], 90)
    assert consensus(blocks).summary == result.summary


def test_samples_beyond_the_core_are_placed(monkeypatch):
    monkeypatch.setattr("omicsweave.subtypes.methods.subtype_consensus.method.MAX_CORE", 60)
    blocks, classes = planted(150)
    result = consensus(blocks | {"block2": blocks["block2"][40:]})
    assert (result.summary["verdict"], result.summary["tested_samples"]) == ("distinct", 60)
    assert adjusted_rand(classes, result.labels) == 1


def test_equal_clusters_keep_their_numbers_when_a_few_samples_go():
    blocks, classes = planted(90)
    first = consensus(blocks, k=3).labels
    for gone in range(3):
        fewer = classes.index.difference(classes.index[classes == gone][:2])
        again = consensus({name: b.loc[fewer] for name, b in blocks.items()}, k=3, seed=gone + 2)
        assert again.labels.equals(first[fewer])


def test_names_reach_every_table():
    result = consensus(planted()[0], k=3)
    member = result.labels.index[result.labels == "C2"][0]
    named = result.renamed({"C1": "C3", "C3": "Basal", member: "Luminal"})
    assert named.names == ["C3", "Luminal", "Basal"]
    assert named.labels.equals(result.labels.map(dict(zip(result.names, named.names, strict=True))))
    assert named.tables["membership"].idxmax(axis=1).tolist() == named.labels.tolist()
    assert named.tables["verdicts"].index.tolist() == named.names
    assert named.solutions[3].tolist() == named.labels.tolist()
    with pytest.raises(DataError, match="both be called 'C2'"):
        result.renamed({"C1": "C2"})


def test_an_earlier_run_can_give_the_numbers():
    blocks, classes = planted()
    earlier = classes.map({0: "C2", 1: "C1", 2: "C1"})[10:]
    result = consensus(blocks, k=3).numbered_like(earlier)
    assert result.names == ["C1", "C2", "C3"]
    assert set(result.labels[classes == 0]) == {"C2"}
    assert adjusted_rand(classes, result.labels) == 1


def test_a_given_k_gives_the_solution_shown_for_it():
    blocks = correlated_noise()
    free, fixed = consensus(blocks), consensus(blocks, k=4)
    assert fixed.labels.tolist() == free.solutions[4].tolist()
    assert fixed.summary["p_value"] <= free.k_choice.set_index("k")["p_value"][4]
