"""The association methods: each one's settings and declaration. Light imports only."""

from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from omicsweave.catalog import references
from omicsweave.catalog.kinds import DISCRETE, KINDS, MOLECULAR
from omicsweave.catalog.method import Method
from omicsweave.catalog.setting import Settings, key
from omicsweave.config.blocks import TableFile

#: Kinds whose values are ordered, and those of them that are quantities.
ORDERED = tuple(kind for kind in MOLECULAR if KINDS[kind].ordered)
QUANTITIES = tuple(kind for kind in MOLECULAR if kind not in DISCRETE)

_method = partial(Method, family="association", missing_assays=True)


class OutcomeOptions(Settings, total=False):
    """What an analysis tests against."""

    outcome: Annotated[str | None, key(None, "The column to test; by default the `label`.")]


class NpcSettings(Settings, total=False):
    """The settings of `npc`."""

    outcome_type: Annotated[
        Literal["auto", "groups", "numeric"],
        key("auto", "`auto` takes text, and up to ten recurring whole numbers, for groups."),
    ]
    baseline: Annotated[
        str | None, key(None, "The group to compare with; by default normal, control or the first.")
    ]
    use_patients: Annotated[bool, key(True, "`false` ignores that samples share a patient.")]
    weights: Annotated[
        dict[str, Annotated[float, Field(gt=0)]] | None,
        key(None, "Each block's weight in the combination; by default 1."),
    ]
    combination: Annotated[
        Literal["fisher", "liptak", "tippett"],
        key("fisher", "What gives `p_value`: `liptak` favours agreement, `tippett` one block."),
    ]
    permute: Annotated[
        Literal["outcome_residuals", "freedman_lane", "outcome"],
        key("outcome_residuals", "Shuffle the outcome's residuals, the data's, or the outcome."),
    ]
    extend_tails: Annotated[bool, key(True, "Let p fall below 1 / (permutations + 1).")]
    refit: Annotated[bool, key(False, "Refit voom in every shuffle: slower, no more exact.")]
    subsets: Annotated[bool, key(False, "Also combine every subset of two or more blocks.")]


class NpcOptions(OutcomeOptions, total=False):
    """What the analysis of `npc` takes from the cohort, or does beside it."""

    strata: Annotated[str | None, key(None, "Column of groups to compare and shuffle within.")]
    links: Annotated[
        TableFile | None, key(None, "Features to combine, a column per block; else by gene.")
    ]
    permutations: Annotated[int, key(1000, "Shuffles of the outcome.", ge=19, le=1000000)]


NPC = _method(
    name="npc",
    title="Combined tests across blocks (NPC)",
    description=(
        "Each feature was tested against {outcome} with limma's moderated statistic. P-values "
        "came from {n_permutations} permutations, with Benjamini-Hochberg correction."
    ),
    citation=references.OMICS_NPC,
    settings=NpcSettings,
    options=NpcOptions,
    presets={
        "published": {
            "use_patients": False,
            "permute": "outcome",
            "extend_tails": False,
            "refit": True,
        }
    },
    recommended=True,
    accepts=ORDERED,
    needs_keys=("label",),
)


class FeatureClusteringSettings(Settings, total=False):
    """The settings of `feature_clustering`."""

    features: Annotated[list[str] | None, key(None, "Whose neighbours to list; else a hub's.")]
    threshold: Annotated[
        float,
        key(0.7, "Least absolute correlation of neighbours, or largest relative distance.", ge=0),
    ]
    metric: Annotated[
        Literal["spearman", "pearson", "kendall", "euclidean", "manhattan", "maximum"],
        key("spearman", "The correlation or distance between profiles."),
    ]
    max_surrogates: Annotated[int | None, key(2, "Links kept per feature; null keeps all.", ge=1)]
    selection: Annotated[
        Literal["sd", "ee", "maxdiff", "maxfc", "maxcor"],
        key("sd", "Choose by SD, SD over mean, range, fold range or correlation."),
    ]
    aggregation: Annotated[
        Literal["sum", "mean", "median"], key("sum", "How a feature's surrogates merge.")
    ]
    fill: Annotated[float, key(0.0, "The correlation of a pair with no surrogate.", ge=-1, le=1)]
    renormalise: Annotated[bool, key(False, "In place of `fill`, reweigh the other blocks.")]
    weights: Annotated[
        list[list[Annotated[float, Field(ge=0)]]] | None,
        key(None, "Rows of block weights that add up to 1, the reference first."),
    ]
    cluster_weights: Annotated[
        list[Annotated[float, Field(ge=0)]] | None,
        key(None, "The row of weights that is clustered on; by default the reference gets half."),
    ]
    k: Annotated[int | None, key(None, "Clusters; by default the best by silhouette.", ge=2)]
    absolute: Annotated[bool, key(False, "Cluster opposite features together.")]
    max_clustered: Annotated[int, key(5000, "Most features that build the tree.", ge=3)]
    matrices: Annotated[bool, key(False, "Also write each whole blended matrix.")]


class FeatureClusteringOptions(Settings, total=False):
    """What the analysis of `feature_clustering` takes from the cohort, or does beside it."""

    reference: Annotated[
        str | None, key(None, "The block to cluster; by default the first, or expression.")
    ]
    links: Annotated[
        dict[str, TableFile] | None,
        key(None, "By block, its links to the reference; else by gene."),
    ]
    groups: Annotated[str | None, key(None, "Column whose group means score surrogates.")]


FEATURE_CLUSTERING = _method(
    name="feature_clustering",
    title="Feature clustering across blocks",
    description=(
        "Features of {reference} were compared ({metric}) by their own profiles and by those of "
        "the features linked to them in other blocks. The weighted blend was cut into "
        "{n_clusters} clusters by average linkage."
    ),
    citation=references.STATEGRA,
    settings=FeatureClusteringSettings,
    options=FeatureClusteringOptions,
    presets={
        "published": {
            "weights": [[0, 1], [0.33, 0.67], [0.67, 0.33], [1, 0]],
            "max_surrogates": 2,
            "selection": "sd",
            "threshold": 0.7,
        }
    },
    accepts=ORDERED,
    min_blocks=2,
)


class QtlSettings(Settings, total=False):
    """The settings of `qtl`."""

    model: Annotated[
        Literal["linear", "anova"], key("linear", "A slope per allele, or a mean per genotype.")
    ]
    transform: Annotated[
        Literal["ranks", "none"], key("ranks", "`ranks` keeps one outlier from making a hit.")
    ]
    min_maf: Annotated[float, key(0.05, "Least minor allele frequency.", ge=0, le=0.5)]
    cis_distance: Annotated[int, key(1000000, "Reach of cis, in bases.", ge=0, le=10**9)]
    trans: Annotated[bool, key(True, "Also test the pairs in trans.")]
    cis_threshold: Annotated[
        float | None,
        key(None, "Largest p reported in cis; by default 100,000 / pairs tested.", le=1, gt=0),
    ]
    trans_threshold: Annotated[
        float | None,
        key(None, "Largest p reported in trans; by default 10,000 / pairs tested.", le=1, gt=0),
    ]
    step_fdr: Annotated[float, key(0.05, "The q-value to pass each of three steps.", le=1, gt=0)]


class QtlOptions(OutcomeOptions, total=False):
    """What the analysis of `qtl` takes from the cohort, or does beside it."""

    factors: Annotated[list[str], key([], "Factor runs whose scores are tested, such as mofa.")]


QTL = _method(
    name="qtl",
    title="Quantitative trait loci",
    description=(
        "Each feature was regressed on each variant with a minor allele frequency of at least "
        "{min_maf} ({model} model). False discovery "
        "rates were controlled apart for pairs within {cis_distance} bases and for the others."
    ),
    citation=references.MATRIX_EQTL,
    settings=QtlSettings,
    options=QtlOptions,
    presets={"published": {"transform": "none", "min_maf": 0}},
    accepts=("genotype", *QUANTITIES),
    needs=(("genotype",),),
    uses=lambda parameters: parameters["factors"],
)


class AseSettings(Settings, total=False):
    """The settings of `ase`."""

    min_depth: Annotated[int, key(10, "Fewest reads for a count to be tested.", ge=1)]
    reference_bias: Annotated[
        float | None, key(None, "Reference share of balanced reads; else estimated.", gt=0, lt=1)
    ]
    overdispersion: Annotated[
        float | None, key(None, "Correlation of a site's reads; else estimated.", ge=0, le=0.3)
    ]
    cis_distance: Annotated[int, key(100000, "Reach of variants, in bases.", ge=0, le=10**9)]


ASE = _method(
    name="ase",
    title="Allele-specific expression",
    description=(
        "Read counts at heterozygous sites with at least {min_depth} reads were tested against a "
        "beta-binomial distribution (reference share {median_bias}, overdispersion "
        "{median_overdispersion}). Patients' tests were combined per gene by Fisher's method, from "
        "each one's deepest site, with Benjamini-Hochberg correction."
    ),
    citation=references.ALLELIC_EXPRESSION,
    settings=AseSettings,
    options=OutcomeOptions,
    accepts=("allele_counts", "genotype", "methylation"),
    needs=(("allele_counts",),),
)

METHODS: tuple[Method, ...] = (NPC, FEATURE_CLUSTERING, QTL, ASE)
