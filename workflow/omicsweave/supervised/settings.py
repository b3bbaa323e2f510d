"""The supervised methods: each one's settings and declaration. Light imports only."""

from typing import Annotated, Literal

from pydantic import Field

from omicsweave.catalog import references
from omicsweave.catalog.method import Method, Recipe
from omicsweave.catalog.setting import Settings, key

EVALUATED = (
    " Performance was estimated by {n_repeats} x {n_folds}-fold stratified "
    "cross-validation, with a patient's samples kept together and all filtering, imputation, "
    "scaling and tuning redone in each training fold; 95% intervals come from a Bayesian "
    "bootstrap of patients."
)


FOLDS = 5
#: A year, in each unit of time.
YEAR = {"days": 365, "weeks": 52, "months": 12, "years": 1}
SCALED, UNSCALED = Recipe(scale=True), Recipe()
Count = Annotated[int, Field(ge=1)]
Counts = Annotated[list[Count], Field(min_length=1)]


class Repeats(Settings, total=False):
    """What every supervised method takes."""

    repeats: Annotated[
        int | None,
        key(
            None, "Repeats of the folds; by default 5 up to 250 samples, 2 up to 600, then 1.", ge=1
        ),
    ]


class Options(Settings, total=False):
    """What a config says in numbers and names, and Python may give as tables."""

    folds: Annotated[
        int, key(FOLDS, "Cross-validation folds; lowered to the smallest class.", ge=2)
    ]
    subgroups: Annotated[
        list[str] | None,
        key(None, "Columns to break performance down by; by default covariates with few levels."),
    ]


class MemberSettings(Settings, total=False):
    """How the ensemble's members are built."""

    max_components: Annotated[int, key(50, "Most principal components taken from a block.", ge=1)]
    signature_threshold: Annotated[
        float, key(2.5, "The z-score from which a feature joins a signature.", ge=0)
    ]


class EnsembleSettings(MemberSettings, Repeats, total=False):
    """The settings of `ensemble`."""


ENSEMBLE = Method(
    name="ensemble",
    family="supervised",
    title="Stacked predictor",
    description=(
        "The label was predicted by a stacked ensemble of ridge models on each block and of "
        "linear and kernel models on the blocks' joined above-noise principal "
        "components, weighted by inner cross-validation." + EVALUATED
    ),
    citation=references.STACKING,
    settings=EnsembleSettings,
    options=Options,
    recommended=True,
    needs_keys=("label",),
    missing_assays=True,
    recipe=SCALED,
    threads=2,
)


class RiskModelSettings(Repeats, total=False):
    """The settings of `risk_model`."""

    mixing: Annotated[
        list[Annotated[float, Field(ge=0, le=1)]],
        key([0.0, 0.5], "Penalties to weigh, from 0 (ridge) to 1 (lasso).", min_length=1),
    ]
    times: Annotated[
        list[Annotated[float, Field(gt=0)]] | None,
        key(None, "Times to predict survival at; by default 1, 3 and 5 years."),
    ]


RISK_MODEL = Method(
    name="risk_model",
    family="supervised",
    title="Penalised Cox model",
    description=(
        "Risk was predicted by Cox regression on all features, with any covariates all but "
        "unpenalised. Penalties were averaged by their partial likelihood in inner "
        "cross-validation, under a prior centred on a fixed ridge." + EVALUATED
    ),
    citation=references.COXNET,
    settings=RiskModelSettings,
    options=Options,
    recommended=True,
    needs_keys=("survival",),
    missing_assays=True,
    recipe=SCALED,
    threads=2,
)


class DiabloSettings(Repeats, total=False):
    """The settings of `diablo`."""

    components: Annotated[
        int | None, key(None, "By default one fewer than the classes, and at least two.", ge=1)
    ]
    choose_components: Annotated[
        bool, key(False, "Add each of `components` only if it lowers the error.")
    ]
    keep: Annotated[
        dict[str, Counts] | None,
        key(None, "Features per component, by block; the last count repeats. Others are tuned."),
    ]
    grid: Annotated[Counts, key([5, 10, 25, 50, 100], "Feature counts to try.")]
    search: Annotated[
        Literal["separate", "blockwise", "full"],
        key("separate", "Tune each block alone, then one at a time, or every combination."),
    ]
    error: Annotated[
        Literal["balanced", "overall"], key("balanced", "The error that tuning lowers.")
    ]
    inner_folds: Annotated[int, key(5, "Folds for tuning, inside each training set.", ge=2)]
    link: Annotated[
        float, key(0.1, "Near 1, favours features that correlate across blocks.", ge=0, le=1)
    ]
    rule: Annotated[
        Literal["discriminant", "vote"],
        key("discriminant", "Call by all blocks' scores together, or by the blocks' vote."),
    ]
    distance: Annotated[
        Literal["mahalanobis", "centroids", "max", "mixomics"],
        key("mahalanobis", "How a block votes. `mixomics` is that package's `mahalanobis.dist`."),
    ]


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
    settings=DiabloSettings,
    options=Options,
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
    recipe=UNSCALED,
    threads=2,
)


class ComponentModelsSettings(Repeats, total=False):
    """The settings of `component_models`."""

    classifier: Annotated[
        Literal["logistic", "forest"],
        key("logistic", "The model that is saved and reported first."),
    ]
    ranks: Annotated[
        dict[str, Count] | list[Count] | Count | None,
        key(None, "aJIVE's initial rank, by block. Others are chosen in each fold."),
    ]
    joint_rank: Annotated[
        int | None, key(None, "aJIVE's joint rank; by default chosen in each fold.", ge=0)
    ]
    skip: Annotated[int, key(1, "Leading singular values that the choice of ranks ignores.", ge=0)]
    partial: Annotated[
        bool | None, key(None, "Also use what only some blocks share; by default if none is joint.")
    ]
    noise_check: Annotated[
        bool, key(True, "End a block's signal where only independent noise is left.")
    ]
    per_block: Annotated[int, key(5, "Individual and principal components per block.", ge=1)]
    ridge: Annotated[
        float, key(1.0, "Penalty of the logistic models; 0 gives maximum likelihood.", ge=0)
    ]
    trees: Annotated[int, key(1000, "Trees in each forest.", ge=10)]
    lasso_splits: Annotated[
        int, key(0, "Also score the lasso on this many random thirds of the samples.", ge=0)
    ]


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
    settings=ComponentModelsSettings,
    options=Options,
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
    recipe=UNSCALED,
)

METHODS: tuple[Method, ...] = (ENSEMBLE, RISK_MODEL, DIABLO, COMPONENT_MODELS)
