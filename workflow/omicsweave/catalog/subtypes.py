"""Declarations of the subtypes methods."""

from omicsweave.catalog import references
from omicsweave.catalog.kinds import DISCRETE, MOLECULAR
from omicsweave.catalog.method import Method, Recipe
from omicsweave.catalog.setting import Setting, choice, flag, integer, listing, number

#: The 2020 comparison used every feature it was given, and methylation as betas.
AS_GIVEN = {"max_features": None, "m_values": False}
MEMBERS = ("snf", "snf_components", "nemo", "concatenation", "denoised")


def _cluster_counts(max_k: int) -> tuple[Setting, Setting]:
    return (
        integer("k", None, "Number of clusters; left out, the method chooses.", minimum=2),
        integer("max_k", max_k, "Largest number of clusters tried.", minimum=2, maximum=30),
    )


def _resampling(resamples: int, share: float) -> tuple[Setting, Setting]:
    return (
        integer("resamples", resamples, "Subsamples that are clustered.", minimum=5),
        number("share", share, "Share of the patients in a subsample.", minimum=0.3, maximum=0.95),
    )


CONSENSUS = Method(
    name="subtype_consensus",
    family="subtypes",
    title="Subtype consensus",
    description=(
        "Network-based and centroid-based clusterings of {resamples} subsamples of the patients "
        "were combined into {k} consensus clusters. The deepest gap in sample density that divides "
        "them was tested against {null_draws} uniform data sets with the same covariance and no "
        "clusters, allowing for any choice of the number of clusters."
    ),
    citation=references.CLUSTER_ENSEMBLES,
    parameters=(
        *_cluster_counts(8),
        listing("members", None, "Clusterings to combine; by default all.", enum=list(MEMBERS)),
        *_resampling(30, 0.85),
        integer("null_draws", 299, "Data sets without clusters to test against.", minimum=199),
    ),
    recommended=True,
    missing_assays=True,
    recipe=Recipe(),
)

SNF = Method(
    name="snf",
    family="subtypes",
    title="Similarity network fusion",
    description=(
        "A sample similarity network was built per block ({neighbours} neighbours, kernel width "
        "{mu}), the networks were fused by {rounds} rounds of cross-diffusion, and the result was "
        "cut into {k} clusters by spectral clustering."
    ),
    citation=references.SNF,
    parameters=(
        *_cluster_counts(5),
        integer(
            "neighbours",
            None,
            "Size of a sample's neighbourhood; left out, 20, or the mean cluster size if smaller.",
            minimum=2,
        ),
        number("mu", 0.5, "Kernel width; 0.3 to 0.8 is usual.", minimum=0.05, maximum=10),
        integer("rounds", 20, "Rounds of cross-diffusion.", minimum=1),
        choice(
            "distance",
            "zscore_squared",
            "Squared or plain Euclidean distance on z-scores; `paper` leaves features unscaled.",
            "zscore_squared",
            "zscore",
            "paper",
        ),
        choice(
            "start",
            "best",
            "Start of the spectral rotation; SNFtool's `original` depends on sample order.",
            "best",
            "original",
        ),
        flag("sensitivity", True, "Check how the clusters change with each parameter."),
        flag("affinities", False, "Also write each block's full affinity matrix."),
    ),
    presets={
        "published": {
            "neighbours": 20,
            "distance": "paper",
            "recipe": AS_GIVEN,
        }
    },
    missing_assays=True,
    recipe=Recipe(),
)

NEMO = Method(
    name="nemo",
    family="subtypes",
    title="Neighbourhood-based multi-omics clustering",
    description=(
        "Each pair of samples was scored on its nearest-neighbour similarity, averaged over the "
        "blocks that both have (NEMO), and the network was cut into {k} clusters spectrally."
    ),
    citation=references.NEMO,
    parameters=(
        *_cluster_counts(10),
        integer(
            "neighbours",
            None,
            "Size of a sample's neighbourhood; left out, the samples divided by k (or by 6).",
            minimum=2,
        ),
    ),
    missing_assays=True,
    recipe=Recipe(),
)

BCC = Method(
    name="bcc",
    family="subtypes",
    title="Bayesian consensus clustering",
    description=(
        "Block-specific and overall clusters (k = {k}) were estimated by Bayesian consensus "
        "clustering, with {chains} Gibbs chains of {sweeps} sweeps, the first fifth discarded."
    ),
    citation=references.BCC,
    parameters=(
        *_cluster_counts(5),
        integer("sweeps", 1000, "Gibbs sweeps per chain.", minimum=20),
        integer("chains", 4, "Chains, each from its own start.", minimum=1),
        choice("adherence", "per_block", "An adherence per block, or one.", "per_block", "shared"),
        flag("exact", False, "Draw every feature's parameters even in wide blocks; slower."),
    ),
    presets={"published": {"chains": 1, "adherence": "shared", "recipe": AS_GIVEN}},
    accepts=tuple(kind for kind in MOLECULAR if kind not in DISCRETE),
    min_blocks=2,
    missing_assays=True,
    recipe=Recipe(impute=False),
)

ICLUSTER = Method(
    name="icluster",
    family="subtypes",
    title="iCluster",
    description=(
        "A joint model of {factors} latent factors with sparse loadings (iCluster, {variant} "
        "variant) was fitted by expectation-maximisation, and the factors were cut into {k} "
        "clusters by k-means."
    ),
    citation=references.ICLUSTER,
    parameters=(
        *_cluster_counts(5),
        integer("factors", None, "Latent factors; left out, k - 1.", minimum=1, maximum=30),
        choice("variant", "lasso", "Select by a penalty, or by spike and slab.", "lasso", "bayes"),
        number(
            "penalty",
            None,
            "Fraction of the penalty that removes every feature; left out, tuned by BIC.",
            minimum=0,
            exclusiveMaximum=1,
        ),
        number(
            "mixing",
            1.0,
            "Lasso share of the penalty; the rest is ridge.",
            exclusiveMinimum=0,
            maximum=1,
        ),
        number(
            "prior_inclusion",
            0.1,
            "Prior probability that a feature is related to the factors.",
            exclusiveMinimum=0,
            exclusiveMaximum=1,
        ),
        choice(
            "counts",
            "gaussian",
            "Model read counts as log-CPM, or as counts.",
            "gaussian",
            "poisson",
        ),
        integer("iterations", 300, "Most EM iterations.", minimum=2),
        number("tolerance", 1e-3, "Change in the factors at which EM stops.", exclusiveMinimum=0),
    ),
    presets={"published": {"recipe": AS_GIVEN}},
    missing_assays=True,
    recipe=Recipe(impute=False, indicators=False),
)

CONCATENATION = Method(
    name="concatenation",
    family="subtypes",
    title="Consensus clustering of the joined blocks",
    description=(
        "Standardised blocks were given equal total variance and joined. The leading principal "
        "components of {resamples} subsamples were clustered by k-means, and combined into {k} "
        "consensus clusters."
    ),
    citation=references.CONSENSUS_CLUSTERING,
    parameters=(
        *_cluster_counts(8),
        *_resampling(100, 0.8),
        integer("components", None, "Principal components clustered; left out, k - 1.", minimum=1),
    ),
    missing_assays=True,
    recipe=Recipe(),
)

AUTOENCODER = Method(
    name="autoencoder",
    family="subtypes",
    title="Autoencoder",
    description=(
        "An autoencoder with tanh layers of {hidden}, {bottleneck} and {hidden} nodes was trained "
        "on the joined blocks for {epochs} epochs, and its bottleneck was cut into {k} clusters "
        "by k-means."
    ),
    citation=references.AUTOENCODER,
    parameters=(
        *_cluster_counts(6),
        integer("hidden", 500, "Nodes on each side of the bottleneck.", minimum=2),
        integer("bottleneck", 100, "Nodes in the bottleneck.", minimum=1),
        integer("epochs", 20, "Passes over the samples.", minimum=1),
        integer(
            "components",
            20,
            "Denoised components per block; null keeps the whole block.",
            minimum=1,
        ).nullable(),
        flag(
            "use_survival",
            False,
            "Cluster only nodes related to survival, which makes a survival test circular.",
        ),
    ),
    presets={"published": {"epochs": 10, "components": None, "recipe": AS_GIVEN}},
    missing_assays=True,
    recipe=Recipe(),
)

METHODS: tuple[Method, ...] = (CONSENSUS, SNF, BCC, ICLUSTER, NEMO, CONCATENATION, AUTOENCODER)
