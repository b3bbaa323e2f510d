"""Declarations of the factors methods."""

from dataclasses import replace

from omicsweave.catalog import references
from omicsweave.catalog.method import Method, Recipe
from omicsweave.catalog.setting import Setting, choice, flag, integer, listing, named, number


def _per_block(name: str, default: int | None, meaning: str, minimum: int) -> Setting:
    whole = {"type": "integer", "minimum": minimum}
    return Setting(
        name,
        default,
        f"{meaning} One number, a list in the order of the blocks, or a number per block name.",
        {"type": ["integer", "array", "object"], "minimum": minimum, "items": whole},
        each=integer("block", None, meaning, minimum=minimum),
    )


#: Settings of what is done with the factors. The methods' functions do not take them.
FOLLOW_UP = (
    flag("impute", False, "Write each block with missing values and missing assays filled in."),
    listing("regress_out", None, "Write each block with these factors, by name, regressed out."),
    integer("k", None, "Clusters in factor space; by default chosen by silhouette.", minimum=2),
    listing("colour_by", None, "Columns of the sample sheet that colour the score plots."),
    listing("plot_factors", None, "Factors, by name, to plot in pairs, in place of the strongest."),
)
UNFILTERED = {"max_features": None, "m_values": False}

AJIVE = Method(
    "ajive",
    "factors",
    "aJIVE: angle-based joint and individual variation",
    "Each centred block was split into joint variation, individual variation and noise by aJIVE. "
    "Directions were called joint if they passed both the random-direction and the Wedin bound "
    "({resamples} draws each), unless the joint rank was given.",
    references.AJIVE,
    parameters=(
        _per_block("ranks", None, "Signal rank; by default from the profile likelihood.", 1),
        _per_block("skip", 1, "Leading singular values that the profile likelihood ignores.", 0),
        flag("noise_check", True, "End a block's signal where only independent noise remains."),
        integer("joint_rank", None, "Joint directions; by default tested.", minimum=0),
        flag("partial", None, "Separate what only some blocks share; by default if none is joint."),
        integer("resamples", 1000, "Draws of the random-direction and Wedin bounds.", minimum=20),
        *FOLLOW_UP,
    ),
    presets={
        "published": {"noise_check": False, "partial": False, "recipe": {"max_features": None}}
    },
    min_blocks=2,
    recipe=Recipe(),
)

COMPONENTS = (
    integer("common", None, "Common components; by default chosen.", minimum=0),
    _per_block("distinctive", None, "Distinctive components; by default chosen.", 0),
    choice(
        "rule",
        "single",
        "How a block's principal components are counted: those with at least `threshold` of the "
        "variance (single), those whose running total stays within it (cumulative), those with "
        "`threshold` times the mean feature's variance (relative), or `threshold` of them (fixed).",
        *("single", "cumulative", "relative", "fixed"),
    ),
    number(
        "threshold",
        None,
        "The rule's threshold; by default 0.03 (single), 0.8 (cumulative), 10 (relative) or 4.",
        exclusiveMinimum=0,
    ),
    integer("max_common", 3, "The most common components that are tried.", minimum=1),
    flag(
        "safeguards",
        True,
        "Cut a count that is mostly noise, and look again if the ratios find nothing common.",
    ),
    flag("standardise", True, "Divide each feature by its standard deviation."),
    flag("weight", True, "Give every block the same total variance."),
)
COUNTS = "Unless given, each block's components were counted by STATegRa's {rule} rule."

DISCO = Method(
    "disco",
    "factors",
    "DISCO-SCA: distinctive and common simultaneous components",
    "Simultaneous components of two blocks were rotated to common and distinctive ones by "
    f"DISCO-SCA. {COUNTS}",
    references.DISCO,
    parameters=(
        *COMPONENTS,
        integer("max_iterations", 5000, "Rounds after which the rotation stops.", minimum=1),
        *FOLLOW_UP,
    ),
    presets={"published": {"safeguards": False, "recipe": UNFILTERED}},
    min_blocks=2,
    max_blocks=2,
    recipe=Recipe(),
)
JIVE = replace(
    DISCO,
    name="jive",
    title="JIVE: joint and individual variation explained",
    description=f"Blocks were split into joint and individual low-rank parts by JIVE. {COUNTS}",
    citation=references.JIVE,
    parameters=(
        *COMPONENTS,
        integer("max_iterations", 2000, "Rounds after which the fit stops.", minimum=1),
        *FOLLOW_UP,
    ),
    max_blocks=None,
)
O2PLS = replace(
    DISCO,
    name="o2pls",
    title="O2PLS: two-way orthogonal partial least squares",
    description="The covariance of two blocks was separated from each block's orthogonal "
    f"variation by O2PLS. {COUNTS}",
    citation=references.O2PLS,
    parameters=(*COMPONENTS, *FOLLOW_UP),
)

MOFA = Method(
    "mofa",
    "factors",
    "MOFA: multi-omics factor analysis",
    "Latent factors were fitted to all observed values by variational inference in the MOFA "
    "model, with a Bernoulli likelihood for binary blocks and a Gaussian one otherwise. Factors "
    "that explain a share of at least {min_variance} of some block's variance are reported.",
    references.MOFA,
    parameters=(
        integer(
            "n_factors",
            None,
            "Factors to start from; by default the blocks' components above noise, from 20 to 50, "
            "or fewer in a small cohort.",
            minimum=1,
        ),
        number(
            "min_variance",
            0.01,
            "Share of a block's variance from which a factor counts as active in it. A factor "
            "active in none is not reported.",
            minimum=0,
            exclusiveMaximum=1,
        ),
        flag("sparsity", True, "Spike-and-slab weights; false gives group factor analysis."),
        named(
            "likelihoods",
            "Likelihood by block name; by default Bernoulli for blocks of 0 and 1.",
            choice("likelihood", None, "The block's likelihood.", "gaussian", "bernoulli"),
            optional=True,
        ),
        choice("convergence", "fast", "How flat the bound must become.", "fast", "medium", "slow"),
        integer("max_iterations", 999, "Iterations after which the fit stops.", minimum=1),
        flag("scaled_start", True, "Start on the data's scale; false starts as mofapy2 does."),
        flag("intercepts", True, "Fit binary features' base rates; false centres as mofapy2 does."),
        *FOLLOW_UP,
    ),
    presets={
        "published": {
            "n_factors": 10,
            "min_variance": 0.02,
            "scaled_start": False,
            "intercepts": False,
        },
        "gfa": {"sparsity": False},
    },
    recommended=True,
    missing_assays=True,
    recipe=Recipe(impute=False),
)

SLIDE = Method(
    "slide",
    "factors",
    "SLIDE: structure shared by some of the blocks",
    "Joint, partly shared and individual components were fitted by SLIDE, to blocks of equal total "
    "variance. Their numbers were chosen by {folds} x {folds} bi-cross-validation.",
    references.SLIDE,
    parameters=(
        integer(
            "max_rank",
            None,
            "The most components in all; by default 30, or fewer in a small cohort.",
            minimum=1,
        ),
        integer("folds", 3, "Folds of samples, and of features.", minimum=2, maximum=10),
        integer("n_penalties", 40, "Penalties that propose structures.", minimum=2),
        number(
            "sparsity",
            0.0,
            "Share of each component's loadings that is set to zero in each block.",
            minimum=0,
            exclusiveMaximum=1,
        ),
        flag("standardise", False, "Divide each feature by its standard deviation."),
        flag("one_standard_error", True, "Prefer the simplest structure that predicts as well."),
        integer("max_iterations", 1000, "Rounds after which the final fit stops.", minimum=1),
        *FOLLOW_UP,
    ),
    presets={"published": {"one_standard_error": False, "recipe": UNFILTERED}},
    min_blocks=2,
    recipe=Recipe(),
)

METHODS: tuple[Method, ...] = (MOFA, AJIVE, JIVE, DISCO, O2PLS, SLIDE)
