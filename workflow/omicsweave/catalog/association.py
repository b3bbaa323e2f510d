"""Declarations of the association methods."""

from omicsweave.catalog import references
from omicsweave.catalog.files import file
from omicsweave.catalog.inputs import TABLE_KEYS
from omicsweave.catalog.kinds import DISCRETE, MOLECULAR
from omicsweave.catalog.method import Method
from omicsweave.catalog.setting import (
    Setting,
    choice,
    flag,
    integer,
    listing,
    named,
    number,
    required,
    text,
)

#: Kinds whose values are ordered, and those of them that are quantities.
ORDERED = tuple(kind for kind in MOLECULAR if kind != "categorical")
QUANTITIES = tuple(kind for kind in MOLECULAR if kind not in DISCRETE)

OUTCOME = text("outcome", None, "Column of the sample sheet to test; by default the `label`.")


def _threshold(kind: str, pairs: str) -> Setting:
    meaning = (
        f"Largest p-value reported in {kind}. By default the one that {pairs} pairs would pass by "
        "chance, so that a small study reports every pair."
    )
    return number(f"{kind}_threshold", None, meaning, exclusiveMinimum=0, maximum=1)


NPC = Method(
    name="npc",
    family="association",
    title="Combined tests across blocks (NPC)",
    description=(
        "Each feature was tested against {outcome} with limma's moderated statistic, after TMM and "
        "voom for counts. A gene's tests in different blocks were combined non-parametrically "
        "({combination}) over {n_permutations} shared permutations, with Benjamini-Hochberg "
        "correction."
    ),
    citation=references.OMICS_NPC,
    parameters=(
        OUTCOME,
        choice(
            "outcome_type",
            "auto",
            "`auto` takes text, and whole numbers with at most five values, for groups.",
            *("auto", "groups", "numeric"),
        ),
        text(
            "baseline",
            None,
            "The group that effects are measured from; by default one named normal, control or "
            "the like, or else the first.",
        ),
        flag(
            "use_patients",
            True,
            "Compare a patient's samples with each other, or merge them. `false` takes all samples "
            "for independent, as STATegRa's example does.",
        ),
        text("strata", None, "Column whose groups are compared and shuffled within themselves."),
        file(
            "links",
            "A table with a column named after each block, whose rows name the features to "
            "combine. By default features are matched by gene.",
            *TABLE_KEYS,
        ),
        named(
            "weights",
            "Each block's weight in the combination; by default 1.",
            required(number("weight", None, "The weight.", exclusiveMinimum=0)),
            optional=True,
        ),
        choice(
            "combination",
            "fisher",
            "Which combination gives `p_value`. `liptak` favours agreement among blocks, "
            "`tippett` one strong block, and `fisher` lies between.",
            *("fisher", "liptak", "tippett"),
        ),
        integer("permutations", 1000, "Shuffles of the outcome.", minimum=19, maximum=1_000_000),
        choice(
            "permute",
            "outcome_residuals",
            "What is shuffled: what the covariates leave of the outcome, what they leave of the "
            "data (`freedman_lane`), or the outcome itself, which ignores its ties to them.",
            *("outcome_residuals", "freedman_lane", "outcome"),
        ),
        flag(
            "extend_tails",
            True,
            "Let p-values fall below 1 / (permutations + 1), by comparison with the shuffles of "
            "all other genes. Without it, genome-wide FDR is often out of reach.",
        ),
        flag(
            "refit",
            False,
            "Estimate voom's weights and the prior variance anew for every shuffle, as omicsNPC "
            "does. It is far slower, and no more exact.",
        ),
        flag("subsets", False, "Also combine every subset of two or more blocks."),
    ),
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
    missing_assays=True,
)

FEATURE_CLUSTERING = Method(
    name="feature_clustering",
    family="association",
    title="Feature clustering across blocks",
    description=(
        "Features of {reference} were compared ({metric}) by their own profiles and by those of "
        "the features linked to them in other blocks. The weighted blend was cut into "
        "{n_clusters} clusters by average linkage."
    ),
    citation=references.STATEGRA,
    parameters=(
        text(
            "reference",
            None,
            "The block whose features are clustered; by default the first of `blocks`, or of "
            "the expression blocks.",
        ),
        named(
            "links",
            "By surrogate block, its links to the reference. By default features link by gene.",
            required(file("table", "Two columns: reference and surrogate feature.", *TABLE_KEYS)),
            optional=True,
        ),
        listing("features", None, "Whose neighbours to list; by default the best-connected's."),
        number(
            "threshold",
            0.7,
            "Neighbours have an absolute correlation above this, or a distance, in units of the "
            "mean distance, below it.",
            minimum=0,
        ),
        choice(
            "metric",
            "spearman",
            "The correlation or distance between profiles.",
            *("spearman", "pearson", "kendall", "euclidean", "manhattan", "maximum"),
        ),
        integer(
            "max_surrogates", 2, "Links kept per feature; null keeps all.", minimum=1
        ).nullable(),
        choice(
            "selection",
            "sd",
            "How surrogates are scored: standard deviation, that over the mean (`ee`), range, "
            "fold range, or absolute correlation with the reference feature.",
            *("sd", "ee", "maxdiff", "maxfc", "maxcor"),
        ),
        text("groups", None, "Column of the sample sheet; surrogates are scored on group means."),
        choice("aggregation", "sum", "How a feature's surrogates merge.", "sum", "mean", "median"),
        number("fill", 0.0, "The correlation of a pair with no surrogate.", minimum=-1, maximum=1),
        flag("renormalise", False, "In place of `fill`, spread a pair's weights over its blocks."),
        listing(
            "weights",
            None,
            "Rows of weights, one per block, the reference first, adding up to 1. By default the "
            "reference gets 0, 0.33, 0.67 and 1.",
            of="array",
            items={"type": "number", "minimum": 0},
        ),
        listing(
            "cluster_weights",
            None,
            "The row of weights that is clustered on; by default the reference gets half.",
            of="number",
            minimum=0,
        ),
        integer("k", None, "Clusters; by default the best by silhouette.", minimum=2),
        flag("absolute", False, "Cluster opposite features together, on 1 - |correlation|."),
        integer(
            "max_clustered",
            5000,
            "Most variable features that build the tree; the others join the nearest cluster.",
            minimum=3,
        ),
        flag("matrices", False, "Also write each whole blended matrix."),
    ),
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
    missing_assays=True,
)

QTL = Method(
    name="qtl",
    family="association",
    title="Quantitative trait loci",
    description=(
        "Each feature was regressed on each variant with a minor allele frequency of at least "
        "{min_maf} ({model} model; transform: {transform}), beside the covariates. False discovery "
        "rates were controlled apart for pairs within {cis_distance} bases and for the others."
    ),
    citation=references.MATRIX_EQTL,
    parameters=(
        listing("factors", [], "Runs of factor methods whose scores are tested too, such as mofa."),
        OUTCOME,
        choice("model", "linear", "A slope per allele, or a mean per genotype.", "linear", "anova"),
        choice(
            "transform",
            "ranks",
            "`ranks` tests normal scores, so that an outlier in a rare genotype is no hit.",
            *("ranks", "none"),
        ),
        number("min_maf", 0.05, "Least minor allele frequency.", minimum=0, maximum=0.5),
        integer(
            "cis_distance",
            1_000_000,
            "A variant within this many bases of a feature is in cis.",
            minimum=0,
            maximum=10**9,
        ),
        flag("trans", True, "Also test the pairs in trans."),
        _threshold("cis", "100,000"),
        _threshold("trans", "10,000"),
        number(
            "step_fdr",
            0.05,
            "The q-value that each of the three steps must be below.",
            exclusiveMinimum=0,
            maximum=1,
        ),
    ),
    presets={"published": {"transform": "none", "min_maf": 0}},
    accepts=("genotype", *QUANTITIES),
    needs=(("genotype",),),
    missing_assays=True,
    uses=lambda parameters: parameters["factors"],
)

ASE = Method(
    name="ase",
    family="association",
    title="Allele-specific expression",
    description=(
        "Read counts at heterozygous sites with at least {min_depth} reads were tested against a "
        "beta-binomial distribution (reference share {median_bias}, overdispersion "
        "{median_overdispersion}). Patients' tests were combined per gene by Fisher's method, from "
        "each one's deepest site, with Benjamini-Hochberg correction."
    ),
    citation=references.ALLELIC_EXPRESSION,
    parameters=(
        OUTCOME,
        integer("min_depth", 10, "Fewest reads for a count to be tested.", minimum=1),
        number(
            "reference_bias",
            None,
            "The share of reference reads when alleles are balanced; by default it is estimated.",
            exclusiveMinimum=0,
            exclusiveMaximum=1,
        ),
        number(
            "overdispersion",
            None,
            "The correlation between a site's reads, 0 for a binomial; by default it is estimated.",
            minimum=0,
            maximum=0.3,
        ),
        integer(
            "cis_distance",
            100_000,
            "Variants within this many bases of a gene are tested against its imbalance.",
            minimum=0,
            maximum=10**9,
        ),
    ),
    accepts=("allele_counts", "genotype", "methylation"),
    needs=(("allele_counts",),),
    missing_assays=True,
)

METHODS: tuple[Method, ...] = (NPC, FEATURE_CLUSTERING, QTL, ASE)
