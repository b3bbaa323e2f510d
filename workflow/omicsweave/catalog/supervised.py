"""Declarations of the supervised methods."""

from omicsweave.catalog import references
from omicsweave.catalog.method import Method, Recipe
from omicsweave.catalog.setting import Setting, choice, flag, integer, listing, named, number

EVALUATION: tuple[Setting, ...] = (
    integer("folds", 5, "Cross-validation folds; lowered to the smallest class.", minimum=2),
    integer(
        "repeats",
        None,
        "Repeats of the cross-validation. By default 5 up to 250 samples, 2 up to 600, then 1.",
        minimum=1,
    ),
    listing(
        "subgroups",
        None,
        "Columns within whose levels performance is also given; by default the covariates that "
        "have few levels.",
    ),
)
EVALUATED = (
    " Performance was estimated by {n_repeats} x {n_folds}-fold stratified "
    "cross-validation, with a patient's samples kept together and all filtering, imputation, "
    "scaling and tuning redone in each training fold; 95% intervals come from a Bayesian "
    "bootstrap of patients."
)

ENSEMBLE = Method(
    name="ensemble",
    family="supervised",
    title="Stacked classifier",
    description=(
        "Classes were predicted by a stacked ensemble of ridge classifiers on each block and of "
        "discriminant and kernel classifiers on the blocks' joined above-noise principal "
        "components, weighted by inner cross-validation." + EVALUATED
    ),
    citation=references.STACKING,
    parameters=(
        integer("max_components", 50, "Most principal components taken from a block.", minimum=1),
        number(
            "signature_threshold",
            2.5,
            "The z-score, of a class against the rest, above which a feature joins a signature.",
            minimum=0,
        ),
        *EVALUATION,
    ),
    recommended=True,
    needs_keys=("label",),
    missing_assays=True,
    recipe=Recipe(scale=True),
    threads=2,
)

RISK_MODEL = Method(
    name="risk_model",
    family="supervised",
    title="Penalised Cox model",
    description=(
        "Risk was predicted by Cox regression on all features, with any covariates unpenalised "
        "and an elastic-net penalty chosen by inner cross-validation of the partial likelihood."
        + EVALUATED
    ),
    citation=references.COXNET,
    parameters=(
        listing(
            "mixing",
            [0.0, 0.5],
            "Elastic-net mixings for the inner folds to choose among: 0 is ridge, 1 is lasso.",
            of="number",
            minimum=0,
            maximum=1,
        ),
        *EVALUATION,
    ),
    recommended=True,
    needs_keys=("survival",),
    missing_assays=True,
    recipe=Recipe(scale=True),
    threads=2,
)

DIABLO = Method(
    name="diablo",
    family="supervised",
    title="DIABLO",
    description=(
        "A multi-omics signature was selected by DIABLO (sparse multi-block PLS discriminant "
        "analysis; design weight {link} between blocks), with the number of features per block and "
        "component tuned by {inner_folds}-fold inner cross-validation, and classes were called by "
        "a {rule} of the blocks' scores." + EVALUATED
    ),
    citation=references.DIABLO,
    parameters=(
        integer(
            "components",
            None,
            "Components; by default one fewer than the classes, and at least two.",
            minimum=1,
        ),
        flag(
            "choose_components",
            False,
            "Take `components` as a limit, and add each only if it lowers the inner error.",
        ),
        named(
            "keep",
            "Features per component, by block. Blocks that are not named are tuned.",
            listing("counts", None, "One per component; the last repeats.", "integer", minimum=1),
            optional=True,
        ),
        listing("grid", [5, 10, 25, 50, 100], "Feature counts to try.", "integer", minimum=1),
        choice(
            "search",
            "separate",
            "`separate` tunes each block on its own error, `blockwise` goes on to improve the "
            "vote one block at a time, and `full` tries every combination.",
            "separate",
            "blockwise",
            "full",
        ),
        choice("error", "balanced", "The error that tuning lowers.", "balanced", "overall"),
        integer("inner_folds", 5, "Folds for tuning, inside each training set.", minimum=2),
        number(
            "link",
            0.1,
            "Design weight between blocks; near 1 it favours features that correlate across them.",
            minimum=0,
            maximum=1,
        ),
        choice(
            "rule",
            "discriminant",
            "Call classes by one discriminant on all blocks' scores, or by their weighted vote.",
            "discriminant",
            "vote",
        ),
        choice(
            "distance",
            "mahalanobis",
            "How a block votes. `mixomics` is that package's `mahalanobis.dist`.",
            "mahalanobis",
            "centroids",
            "max",
            "mixomics",
        ),
        *EVALUATION,
    ),
    presets={
        "published": {
            "components": 3,
            "choose_components": True,
            "grid": [5, 6, 7, 8, 9, 10, 12, 14, 16, 18, 20, 25, 30],
            "search": "blockwise",
            "error": "overall",
            "inner_folds": 10,
            "rule": "vote",
            "distance": "mixomics",
            "repeats": 1,
            "recipe": {"max_features": None, "m_values": False},
        }
    },
    needs_keys=("label",),
    missing_assays=True,
    recipe=Recipe(),
    threads=2,
)

COMPONENT_MODELS = Method(
    name="component_models",
    family="supervised",
    title="Models on aJIVE components",
    description=(
        "Classes were predicted by logistic regression and random forests ({trees} trees) on the "
        "joint and up to {per_block} individual aJIVE components per block, with any covariates, "
        "and compared with per-block principal components and a lasso on all features." + EVALUATED
    ),
    citation=references.PONZI,
    parameters=(
        choice(
            "classifier",
            "logistic",
            "The model of the integrative components that is saved and reported first.",
            "logistic",
            "forest",
        ),
        named(
            "ranks",
            "aJIVE's initial rank, by block. Others are chosen in each fold.",
            integer("rank", None, "The block's signal rank.", minimum=1),
            optional=True,
        ),
        integer(
            "joint_rank", None, "aJIVE's joint rank; by default chosen in each fold.", minimum=0
        ),
        integer("skip", 1, "Leading singular values that the choice of ranks ignores.", minimum=0),
        flag("partial", None, "Also use what only some blocks share; by default if none is joint."),
        flag("noise_check", True, "End a block's signal where only independent noise is left."),
        integer("per_block", 5, "Individual and principal components per block.", minimum=1),
        number(
            "ridge", 1.0, "Penalty of the logistic models; 0 gives maximum likelihood.", minimum=0
        ),
        integer("trees", 1000, "Trees in each forest.", minimum=10),
        integer(
            "lasso_splits",
            0,
            "Also score the lasso on this many random thirds of the samples.",
            minimum=0,
        ),
        *EVALUATION,
    ),
    presets={
        "published": {
            "noise_check": False,
            "partial": False,
            "ridge": 0.0,
            "lasso_splits": 50,
            "folds": 10,
            "repeats": 1,
            "recipe": {"max_features": None},
        }
    },
    needs_keys=("label",),
    min_blocks=2,
    missing_assays=True,
    recipe=Recipe(),
)

METHODS: tuple[Method, ...] = (ENSEMBLE, RISK_MODEL, DIABLO, COMPONENT_MODELS)
