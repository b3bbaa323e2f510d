"""The autoencoder looks at survival only when asked."""

import numpy as np
import pandas as pd
import pytest

from omicsweave.errors import DataError, DataWarning
from tests.subtypes.cohorts import cluster, planted


@pytest.fixture
def cohort():
    blocks, classes = planted()
    times = np.random.default_rng(0).exponential(np.where(classes == 0, 1, 10))
    return blocks, pd.DataFrame({"time": times, "event": 1.0}, classes.index)


def test_survival_is_ignored_by_default(cohort):
    blocks, survival = cohort
    offered = cluster("autoencoder", blocks, k=3, survival=survival)
    assert offered.tables["embedding"].equals(
        cluster("autoencoder", blocks, k=3).tables["embedding"]
    )
    assert not offered.summary["used_survival"]


def test_on_request_only_nodes_related_to_survival_are_clustered(cohort):
    blocks, survival = cohort
    with pytest.warns(DataWarning, match="circular"):
        result = cluster("autoencoder", blocks, k=2, use_survival=True, survival=survival)
    nodes = result.tables["nodes"]
    assert (
        result.tables["embedding"].columns.tolist() == nodes.index[nodes["p_value"] < 0.05].tolist()
    )
    shortest, longest = sorted(survival["time"].groupby(result.labels).median())
    assert longest > 4 * shortest
    assert result.summary["used_survival"]


def test_survival_without_events_is_refused(cohort):
    blocks, survival = cohort
    with pytest.raises(DataError, match="these samples have 0"):
        cluster("autoencoder", blocks, use_survival=True, survival=survival.assign(event=0.0))
    with pytest.raises(DataError, match="there is no `survival`"):
        cluster("autoencoder", blocks, use_survival=True)
