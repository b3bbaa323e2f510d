"""The subtypes methods: each one's settings and declaration. Light imports only."""

from functools import partial
from typing import Annotated, Literal

from omicsweave.catalog import references
from omicsweave.catalog.kinds import DISCRETE, MOLECULAR
from omicsweave.catalog.method import Method, Recipe
from omicsweave.catalog.setting import Settings, key
from omicsweave.config.sources import File

#: The 2020 comparison used every feature it was given, and methylation as betas.
AS_GIVEN = {"max_features": None, "m_values": False}

#: A gap counts below this p-value.
GAP_P = 0.01
#: Clusters recur if two halves of the patients agree on them with this adjusted Rand index.
PARTITION_RECURS = 0.2
USUAL_MEMBERS = ("snf", "nemo", "shared", "concatenation", "denoised")

INTNMF_PAPER = (
    "Chalise P, Fridley BL (2017). Integrative clustering of multi-level 'omic data based on "
    "non-negative matrix factorization algorithm. PLoS ONE 12, e0176278."
)


class ClusterSettings(Settings, total=False):
    """What every subtype method takes."""

    k: Annotated[int | None, key(None, "Number of clusters; left out, the method chooses.", ge=2)]


class Naming(Settings, total=False):
    """What a run's clusters are called, and how they are drawn."""

    names: Annotated[
        dict[str, str],
        key({}, "Your names, as `{C1: Basal}`. A sample's id stands for its cluster."),
    ]
    numbered_like: Annotated[
        File | None, key(None, "A copy of an earlier run's clusters.tsv, whose numbers are kept.")
    ]
    colours: Annotated[
        dict[str, str], key({}, "Colours of clusters and groups, as `{Basal: firebrick}`.")
    ]


_method = partial(Method, family="subtypes", options=Naming, missing_assays=True, recipe=Recipe())


class SubtypeConsensusSettings(ClusterSettings, total=False):
    """The settings of `subtype_consensus`."""

    max_k: Annotated[int, key(8, "Largest number of clusters tried.", ge=2, le=30)]
    members: Annotated[
        list[Literal["snf", "nemo", "shared", "concatenation", "denoised", "snf_components"]]
        | None,
        key(None, "Clusterings to combine; by default all but `snf_components`."),
    ]
    resamples: Annotated[int, key(16, "Subsamples that are clustered.", ge=5)]
    share: Annotated[float, key(0.85, "Share of the patients in a subsample.", ge=0.3, le=0.95)]
    null_draws: Annotated[int, key(299, "Data sets without clusters to test against.", ge=199)]


CONSENSUS = _method(
    name="subtype_consensus",
    title="Subtype consensus",
    description=(
        "Clusterings of {resamples} subsamples of {resample_size} patients were combined into {k} "
        "consensus clusters, with each block weighted by how far its principal components recur "
        "and are shared with other blocks."
    ),
    citation=references.CLUSTER_ENSEMBLES,
    settings=SubtypeConsensusSettings,
    recommended=True,
)


class SnfSettings(ClusterSettings, total=False):
    """The settings of `snf`."""

    max_k: Annotated[int, key(5, "Largest number of clusters tried.", ge=2, le=30)]
    neighbours: Annotated[
        int | None,
        key(None, "Neighbours per sample; by default 20, or the mean cluster size if less.", ge=2),
    ]
    mu: Annotated[float, key(0.5, "Kernel width; 0.3 to 0.8 is usual.", ge=0.05, le=10)]
    rounds: Annotated[int, key(20, "Rounds of cross-diffusion.", ge=1)]
    distance: Annotated[
        Literal["zscore_squared", "zscore", "paper"],
        key("zscore_squared", "Squared or plain distance of z-scores; `paper` scales no feature."),
    ]
    start: Annotated[
        Literal["best", "original"],
        key("best", "`original` gives SNFtool's clusters, which depend on the samples' order."),
    ]
    sensitivity: Annotated[bool, key(True, "Check how the clusters change with each parameter.")]
    affinities: Annotated[bool, key(False, "Also write each block's full affinity matrix.")]


SNF = _method(
    name="snf",
    title="Similarity network fusion",
    description=(
        "A sample similarity network was built per block ({neighbours} neighbours, kernel width "
        "{mu}), the networks were fused by {rounds} rounds of cross-diffusion, and the result was "
        "cut into {k} clusters by spectral clustering."
    ),
    citation=references.SNF,
    settings=SnfSettings,
    presets={"published": {"neighbours": 20, "distance": "paper", "recipe": AS_GIVEN}},
)


class NemoSettings(ClusterSettings, total=False):
    """The settings of `nemo`."""

    max_k: Annotated[int, key(10, "Largest number of clusters tried.", ge=2, le=30)]
    neighbours: Annotated[
        int | None, key(None, "Neighbours per sample; by default samples / k, or / 6.", ge=2)
    ]


NEMO = _method(
    name="nemo",
    title="Neighbourhood-based multi-omics clustering",
    description=(
        "Each pair of samples was scored on its nearest-neighbour similarity, averaged over the "
        "blocks that both have (NEMO), and the network was cut into {k} clusters spectrally."
    ),
    citation=references.NEMO,
    settings=NemoSettings,
)


class BccSettings(ClusterSettings, total=False):
    """The settings of `bcc`."""

    max_k: Annotated[int, key(5, "Largest number of clusters tried.", ge=2, le=30)]
    sweeps: Annotated[int, key(1000, "Sampling rounds per chain.", ge=20)]
    chains: Annotated[int, key(4, "Chains, each from its own start.", ge=1)]
    adherence: Annotated[
        Literal["per_block", "shared"], key("per_block", "Estimate each block's adherence, or one.")
    ]
    exact: Annotated[bool, key(False, "Take no shortcut in sampling; slower.")]


BCC = _method(
    name="bcc",
    title="Bayesian consensus clustering",
    description=(
        "Block-specific and overall clusters (k = {k}) were estimated by Bayesian consensus "
        "clustering, with {chains} Gibbs chains of {sweeps} sweeps, the first fifth discarded."
    ),
    citation=references.BCC,
    settings=BccSettings,
    presets={"published": {"chains": 1, "adherence": "shared", "recipe": AS_GIVEN}},
    accepts=tuple(kind for kind in MOLECULAR if kind not in DISCRETE),
    min_blocks=2,
    recipe=Recipe(impute=False),
)


class IclusterSettings(ClusterSettings, total=False):
    """The settings of `icluster`."""

    max_k: Annotated[int, key(5, "Largest number of clusters tried.", ge=2, le=30)]
    factors: Annotated[int | None, key(None, "Latent factors; left out, k - 1.", ge=1, le=30)]
    variant: Annotated[
        Literal["lasso", "bayes"], key("lasso", "Select by a penalty, or by spike and slab.")
    ]
    penalty: Annotated[
        float | None, key(None, "From 0 (all features) to 1 (none); left out, tuned.", ge=0, lt=1)
    ]
    mixing: Annotated[float, key(1.0, "Share of the penalty that is lasso, not ridge.", le=1, gt=0)]
    prior_inclusion: Annotated[
        float, key(0.1, "Prior probability that a feature is related to the factors.", gt=0, lt=1)
    ]
    iterations: Annotated[int, key(300, "Most rounds of fitting.", ge=2)]
    tolerance: Annotated[float, key(0.001, "Change in the factors at which fitting stops.", gt=0)]


class IclusterOptions(Naming, total=False):
    """What the analysis of `icluster` takes from the cohort, or does beside it."""

    counts: Annotated[
        Literal["gaussian", "poisson"],
        key("gaussian", "Model read counts as log-CPM, or as counts."),
    ]


ICLUSTER = _method(
    name="icluster",
    title="iCluster",
    description=(
        "A joint model of {factors} latent factors with sparse loadings (iCluster, {variant} "
        "variant) was fitted by expectation-maximisation, and the factors were cut into {k} "
        "clusters by k-means."
    ),
    citation=references.ICLUSTER,
    settings=IclusterSettings,
    options=IclusterOptions,
    presets={"published": {"recipe": AS_GIVEN}},
    recipe=Recipe(impute=False, indicators=False),
)


class ConcatenationSettings(ClusterSettings, total=False):
    """The settings of `concatenation`."""

    max_k: Annotated[int, key(8, "Largest number of clusters tried.", ge=2, le=30)]
    resamples: Annotated[int, key(100, "Subsamples that are clustered.", ge=5)]
    share: Annotated[float, key(0.8, "Share of the patients in a subsample.", ge=0.3, le=0.95)]
    components: Annotated[
        int | None, key(None, "Principal components clustered; left out, k - 1.", ge=1)
    ]


CONCATENATION = _method(
    name="concatenation",
    title="Consensus clustering of the joined blocks",
    description=(
        "Standardised blocks were given equal total variance and joined. The leading principal "
        "components of {resamples} subsamples were clustered by k-means, and combined into {k} "
        "consensus clusters."
    ),
    citation=references.CONSENSUS_CLUSTERING,
    settings=ConcatenationSettings,
)


class AutoencoderSettings(ClusterSettings, total=False):
    """The settings of `autoencoder`."""

    max_k: Annotated[int, key(6, "Largest number of clusters tried.", ge=2, le=30)]
    hidden: Annotated[int, key(500, "Nodes on each side of the bottleneck.", ge=2)]
    bottleneck: Annotated[int, key(100, "Nodes in the bottleneck.", ge=1)]
    epochs: Annotated[int, key(20, "Passes over the samples.", ge=1)]
    components: Annotated[
        int | None, key(20, "Denoised components per block; null keeps the whole block.", ge=1)
    ]
    use_survival: Annotated[
        bool,
        key(False, "Cluster only nodes related to survival, which makes a survival test circular."),
    ]


AUTOENCODER = _method(
    name="autoencoder",
    title="Autoencoder",
    description=(
        "An autoencoder with tanh layers of {hidden}, {bottleneck} and {hidden} nodes was trained "
        "on the joined blocks for {epochs} epochs, and its bottleneck was cut into {k} clusters "
        "by k-means."
    ),
    citation=references.AUTOENCODER,
    settings=AutoencoderSettings,
    presets={"published": {"epochs": 10, "components": None, "recipe": AS_GIVEN}},
)


class IntnmfSettings(ClusterSettings, total=False):
    """The settings of `intnmf`."""

    max_k: Annotated[int, key(8, "Largest number of clusters tried.", ge=2, le=30)]
    starts: Annotated[int, key(30, "Starts of the factorisation; the best fit is kept.", ge=1)]
    iterations: Annotated[int, key(200, "Most rounds of least squares per start.", ge=2)]
    scaling: Annotated[
        Literal["standardised", "original"],
        key("standardised", "Split z-scores by sign, or shift and rescale blocks as IntNMF does."),
    ]


INTNMF = _method(
    name="intnmf",
    title="Integrative non-negative matrix factorisation",
    description=(
        "The blocks were made non-negative and factorised together into {k} components by "
        "alternating non-negative least squares (intNMF; best of {starts} starts), and each sample "
        "was assigned to its largest component."
    ),
    citation=INTNMF_PAPER,
    settings=IntnmfSettings,
    presets={"published": {"scaling": "original", "recipe": AS_GIVEN}},
)

METHODS = (CONSENSUS, SNF, BCC, ICLUSTER, NEMO, CONCATENATION, AUTOENCODER, INTNMF)
