"""The factors methods: each one's settings and declaration. Light imports only."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import NonNegativeInt, PositiveInt

from omicsweave.catalog import references
from omicsweave.catalog.method import Method, Recipe
from omicsweave.catalog.setting import Settings, key
from omicsweave.config.sources import File

UNFILTERED = {"max_features": None, "m_values": False}


#: One number, a list in the order of the blocks, or a number per block name.
Counts = NonNegativeInt | list[NonNegativeInt] | dict[str, NonNegativeInt]
Ranks = PositiveInt | list[PositiveInt] | dict[str, PositiveInt]


class Components(Settings, total=False):
    """How common and distinctive components are counted."""

    common: Annotated[int | None, key(None, "Components that all share; by default chosen.", ge=0)]
    distinctive: Annotated[
        Counts | None, key(None, "Components of each block alone; by default chosen.")
    ]
    rule: Annotated[
        Literal["single", "cumulative", "relative", "fixed"],
        key(
            "single",
            "Count a block's components that each have `threshold` of its variance (single), "
            "together stay under it (cumulative), or have that many features' worth (relative); "
            "or take `threshold` of them (fixed).",
        ),
    ]
    threshold: Annotated[
        float | None,
        key(None, "By default 0.03 (single), 0.8 (cumulative), 10 (relative) or 4 (fixed).", gt=0),
    ]
    max_common: Annotated[int, key(3, "The most common components that are tried.", ge=1)]
    safeguards: Annotated[
        bool, key(True, "Count no noise, and look again if nothing common is found.")
    ]
    standardise: Annotated[bool, key(True, "Divide each feature by its standard deviation.")]
    weight: Annotated[bool, key(True, "Give every block the same total variance.")]


class FollowUp(Settings, total=False):
    """What is done with the factors of any method."""

    impute: Annotated[
        bool, key(False, "Write each block with missing values and missing assays filled in.")
    ]
    numbered_like: Annotated[
        File | None, key(None, "An earlier scores.tsv, whose numbers and signs are kept.")
    ]
    regress_out: Annotated[
        list[str] | None, key(None, "Write each block with these factors, by name, regressed out.")
    ]
    k: Annotated[
        int | None, key(None, "Clusters in factor space; by default chosen by silhouette.", ge=2)
    ]
    colour_by: Annotated[
        list[str] | None, key(None, "Columns of the sample sheet that colour the score plots.")
    ]
    plot_factors: Annotated[
        list[str] | None, key(None, "Factors to plot in pairs; by default the strongest.")
    ]


class AjiveSettings(Settings, total=False):
    """The settings of `ajive`."""

    ranks: Annotated[Ranks | None, key(None, "Each block's signal components; by default chosen.")]
    skip: Annotated[Counts | None, key(1, "Leading components that the choice of ranks ignores.")]
    noise_check: Annotated[
        bool, key(True, "End a block's signal where only independent noise remains.")
    ]
    joint_rank: Annotated[int | None, key(None, "Joint directions; by default tested.", ge=0)]
    partial: Annotated[
        bool | None, key(None, "Separate what only some blocks share; by default if none is joint.")
    ]
    resamples: Annotated[
        int, key(1000, "Draws of each bound; Wedin's stops at 100 if nothing is near it.", ge=20)
    ]


AJIVE = Method(
    "ajive",
    "factors",
    "aJIVE: angle-based joint and individual variation",
    "Each centred block was split into joint variation, individual variation and noise by aJIVE.",
    references.AJIVE,
    settings=AjiveSettings,
    options=FollowUp,
    presets={
        "published": {"noise_check": False, "partial": False, "recipe": {"max_features": None}}
    },
    min_blocks=2,
    recipe=Recipe(),
)


class DiscoSettings(Components, total=False):
    """The settings of `disco`."""

    max_iterations: Annotated[int, key(5000, "Rounds after which the rotation stops.", ge=1)]


DISCO = Method(
    "disco",
    "factors",
    "DISCO-SCA: distinctive and common simultaneous components",
    "Simultaneous components of two blocks were rotated to common and distinctive ones by "
    "DISCO-SCA.",
    references.DISCO,
    settings=DiscoSettings,
    options=FollowUp,
    presets={"published": {"safeguards": False, "recipe": UNFILTERED}},
    min_blocks=2,
    max_blocks=2,
    recipe=Recipe(),
)


class JiveSettings(Components, total=False):
    """The settings of `jive`."""

    max_iterations: Annotated[int, key(2000, "Rounds after which the fit stops.", ge=1)]


JIVE = replace(
    DISCO,
    name="jive",
    title="JIVE: joint and individual variation explained",
    description="Blocks were split into joint and individual low-rank parts by JIVE.",
    citation=references.JIVE,
    settings=JiveSettings,
    max_blocks=None,
)


O2PLS = replace(
    DISCO,
    name="o2pls",
    title="O2PLS: two-way orthogonal partial least squares",
    description="The covariance of two blocks was separated from each block's orthogonal "
    "variation by O2PLS.",
    citation=references.O2PLS,
    settings=Components,
)


class MofaSettings(Settings, total=False):
    """The settings of `mofa`."""

    n_factors: Annotated[
        int | None,
        key(None, "Factors to start from; by default 20 to 50. Needless ones die out.", ge=1),
    ]
    min_variance: Annotated[
        float, key(0.01, "Share of a block that a factor must explain; 0 keeps all.", ge=0, lt=1)
    ]
    sparsity: Annotated[
        bool, key(True, "Set most weights to 0; false gives group factor analysis.")
    ]
    likelihoods: Annotated[
        dict[str, Literal["gaussian", "bernoulli"] | None] | None,
        key(None, "Likelihood by block name; by default Bernoulli for blocks of 0 and 1."),
    ]
    convergence: Annotated[
        Literal["fast", "medium", "slow"], key("fast", "How flat the bound must become.")
    ]
    max_iterations: Annotated[int, key(999, "Iterations after which the fit stops.", ge=1)]
    scaled_start: Annotated[
        bool, key(True, "Ignore units and repeated features; false follows mofapy2 exactly.")
    ]
    intercepts: Annotated[
        bool, key(True, "Fit binary features' base rates; false centres as mofapy2 does.")
    ]


MOFA = Method(
    "mofa",
    "factors",
    "MOFA: multi-omics factor analysis",
    "Latent factors were fitted to all observed values by variational inference in the MOFA "
    "model. Factors that explain a share of at least {min_variance} of some "
    "block's variance are reported.",
    references.MOFA,
    settings=MofaSettings,
    options=FollowUp,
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


class SlideSettings(Settings, total=False):
    """The settings of `slide`."""

    max_rank: Annotated[
        int | None, key(None, "Most components; by default 30, or fewer in a small cohort.", ge=1)
    ]
    folds: Annotated[int, key(3, "Folds of samples, and of features.", ge=2, le=10)]
    n_penalties: Annotated[int, key(40, "Penalties that propose structures.", ge=2)]
    sparsity: Annotated[
        float, key(0.0, "Share of the smallest loadings that are set to 0.", ge=0, lt=1)
    ]
    standardise: Annotated[bool, key(False, "Divide each feature by its standard deviation.")]
    one_standard_error: Annotated[
        bool, key(True, "Prefer the simplest structure that predicts as well.")
    ]
    max_iterations: Annotated[int, key(1000, "Rounds after which the final fit stops.", ge=1)]


SLIDE = Method(
    "slide",
    "factors",
    "SLIDE: structure shared by some of the blocks",
    "Joint, partly shared and individual components were fitted by SLIDE, to blocks of equal total "
    "variance. Their numbers were chosen by {folds} x {folds} bi-cross-validation.",
    references.SLIDE,
    settings=SlideSettings,
    options=FollowUp,
    presets={"published": {"one_standard_error": False, "recipe": UNFILTERED}},
    min_blocks=2,
    recipe=Recipe(),
)


class MciaSettings(Settings, total=False):
    """The settings of `mcia`."""

    n_factors: Annotated[
        int | None, key(None, "Factors; by default those above noise, up to 10.", ge=1)
    ]
    scaling: Annotated[
        Literal["correspondence", "centred", "standardised"],
        key("correspondence", "Scale features as omicade4 does, not at all, or to variance 1."),
    ]


MCIA = Method(
    "mcia",
    "factors",
    "MCIA: multiple co-inertia analysis",
    "Axes of greatest covariance with all blocks, each of equal total variance, were found by "
    "multiple co-inertia analysis ({scaling} scaling).",
    "Meng C, Kuster B, Culhane AC, Gholami AM (2014). A multivariate approach to the integration "
    "of multi-omics datasets. BMC Bioinformatics 15, 162.",
    settings=MciaSettings,
    options=FollowUp,
    presets={"published": {"n_factors": 2, "recipe": UNFILTERED}},
    min_blocks=2,
    recipe=Recipe(),
)

METHODS: tuple[Method, ...] = (MOFA, AJIVE, JIVE, DISCO, O2PLS, SLIDE, MCIA)
