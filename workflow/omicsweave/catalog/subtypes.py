"""Declarations of the subtypes methods."""

from omicsweave.catalog.method import Method, Recipe
from omicsweave.catalog.setting import Setting, choice, flag, integer, number

#: The 2020 comparison used every feature it was given, and methylation as betas.
AS_GIVEN = {"max_features": None, "m_values": False}


def _cluster_counts(max_k: int) -> tuple[Setting, Setting]:
    return (
        integer("k", None, "Number of clusters; left out, the method chooses.", minimum=2),
        integer("max_k", max_k, "Largest number of clusters tried.", minimum=2, maximum=30),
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
    citation=(
        "Wang B, et al. Similarity network fusion for aggregating data types on a genomic scale. "
        "Nature Methods 11, 333-337 (2014)."
    ),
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
    presets={"published": {"neighbours": 20, "distance": "paper", "recipe": AS_GIVEN}},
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
    citation=(
        "Rappoport N, Shamir R. NEMO: cancer subtyping by integration of partial multi-omic data. "
        "Bioinformatics 35, 3348-3356 (2019)."
    ),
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

METHODS: tuple[Method, ...] = (SNF, NEMO)
