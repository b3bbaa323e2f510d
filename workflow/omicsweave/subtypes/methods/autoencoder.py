"""Clusters in the bottleneck of an autoencoder."""

import warnings
from collections.abc import Mapping
from typing import Unpack

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from omicsweave.blocks import Blocks
from omicsweave.catalog.validate import checked
from omicsweave.errors import DataError, warn
from omicsweave.numerics.cox import cox
from omicsweave.numerics.silhouette import silhouette
from omicsweave.subtypes.core.components import Components, join, principal_scores
from omicsweave.subtypes.core.latent import MEANINGS, bootstrapped, latent_labels
from omicsweave.subtypes.core.views import Views, as_views, candidate_ks
from omicsweave.subtypes.result import Subtypes, assemble
from omicsweave.subtypes.settings import AutoencoderSettings

MIN_EVENTS = 5
NODE_P = 0.05


@checked(AutoencoderSettings)
def autoencoder(
    blocks: Blocks,
    *,
    survival: pd.DataFrame | None = None,
    kinds: Mapping[str, str] | None = None,
    seed: int = 1,
    **settings: Unpack[AutoencoderSettings],
) -> Subtypes:
    """Train a network to reproduce the joined blocks, and cluster its middle layer by k-means.

    ``blocks`` are samples x features; values and whole assays may be missing. ``kinds`` is needed
    only to mark a block as ``categorical`` codes or raw ``counts``.

    Chaudhary et al., Clinical Cancer Research 24:1248 (2018). scikit-learn has no dropout, so the
    network is kept from learning noise by denoised input, an L2 penalty and few epochs.
    """
    k = settings["k"]
    views = as_views(blocks, kinds)
    ks = candidate_ks(views.n, k, settings["max_k"])
    outcome = _outcome(survival, views) if settings["use_survival"] else None
    parts = [Components.of(view, settings["components"] or views.n) for view in views.blocks]
    inputs = [part.denoised() for part in parts] if settings["components"] else parts
    nodes, losses = _encode(join(inputs, views.n), settings, seed)
    embedding = pd.DataFrame(nodes, views.samples).rename(columns=lambda at: f"node_{at + 1}")
    tables = {"training": pd.DataFrame({"epoch": np.arange(len(losses)) + 1, "loss": losses})}
    if outcome is not None:
        tables["nodes"] = _survival_nodes(embedding, outcome)
        embedding = embedding.loc[:, tables["nodes"]["selected"]]

    points = principal_scores(embedding.to_numpy(), 20)
    solutions = {count: latent_labels(points, count, seed) for count in ks}
    widths = [silhouette(points, labels) for labels in solutions.values()]
    k = k or ks[int(np.argmax(widths))]
    return assemble(
        views,
        k,
        solutions,
        confidence=bootstrapped(points, solutions[k], k, seed),
        alone=[part.clusters(k, seed) for part in parts],
        k_choice={"k": ks, "score": widths},
        tables=tables | {"embedding": embedding.loc[views.given]},
        summary={"used_survival": settings["use_survival"], **MEANINGS},
    )


def _encode(
    joined: np.ndarray, settings: AutoencoderSettings, seed: int
) -> tuple[np.ndarray, list[float]]:
    """Train the network; return the bottleneck's values and each epoch's loss."""
    # With the widest input at unit variance, tanh starts neither flat nor saturated.
    x = (joined / joined.std(axis=0).max()).astype(np.float32)
    network = MLPRegressor(
        hidden_layer_sizes=(settings["hidden"], settings["bottleneck"], settings["hidden"]),
        activation="tanh",
        alpha=1e-3,
        batch_size=min(len(x), max(32, len(x) // 20)),
        max_iter=settings["epochs"],
        n_iter_no_change=settings["epochs"],
        random_state=seed % 2**32,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Stopping early is the point.
        network.fit(x, x if x.shape[1] > 1 else x[:, 0])
    for weights, offsets in zip(network.coefs_[:2], network.intercepts_[:2], strict=True):
        x = np.tanh(x @ weights + offsets)
    return x.astype(float), network.loss_curve_


def _outcome(survival: pd.DataFrame | None, views: Views) -> pd.DataFrame:
    if survival is None:
        raise DataError("`use_survival` is set, but there is no `survival`. Give one, or unset it.")
    outcome = survival[["time", "event"]].reindex(views.samples).dropna()
    if (events := int(outcome["event"].sum())) < MIN_EVENTS:
        raise DataError(
            f"`use_survival` needs at least {MIN_EVENTS} events, and these samples have {events}."
        )
    return outcome


def _survival_nodes(embedding: pd.DataFrame, outcome: pd.DataFrame) -> pd.DataFrame:
    """Test each node in a Cox model of its own."""
    nodes = embedding.loc[outcome.index].to_numpy().T
    p_values = np.array([cox(x, outcome["time"], outcome["event"]).p_values[0] for x in nodes])
    selected = p_values < NODE_P
    if selected.any():
        warn(
            "The clusters were built from nodes chosen for their link to survival. Test their "
            "survival on another cohort: on this one the test is circular."
        )
    else:
        warn(f"No node is related to survival at p < {NODE_P}, so all of them were clustered.")
    columns = {"p_value": p_values, "selected": selected | ~selected.any()}
    return pd.DataFrame(columns, embedding.columns.rename("node"))
