"""The drivers methods: each one's settings and declaration. Light imports only."""

from functools import partial
from typing import Annotated, Literal

from omicsweave.catalog import references
from omicsweave.catalog.kinds import COPY_NUMBER, EXPRESSION, MOLECULAR
from omicsweave.catalog.method import Method
from omicsweave.catalog.setting import Settings, key

#: The methods whose evidence the consensus shows.
MEMBERS = (
    "mutated_genes",
    "copy_number_peaks",
    "cis_correlation",
    "igc",
    "cnamet",
    "plrs",
    "oncodrive_cis",
    "methylmix",
)

ALTERATIONS = (*COPY_NUMBER, "methylation")

MUTSIG = (
    "Lawrence MS et al. (2013). Mutational heterogeneity in cancer and the search for new "
    "cancer-associated genes. Nature 499, 214-218."
)
GISTIC = (
    "Mermel CH et al. (2011). GISTIC2.0 facilitates sensitive and confident localization of the "
    "targets of focal somatic copy-number alteration in human cancers. Genome Biology 12, R41."
)

_method = partial(Method, family="drivers", missing_assays=True)


class Calling(Settings, total=False):
    """How log ratios become calls."""

    call_threshold: Annotated[float, key(0.2, "Log ratio that calls a gain or loss.", ge=0)]
    high_threshold: Annotated[float, key(1.0, "The same for a high-level change.", ge=0)]


class Listing(Settings, total=False):
    """Where a list of genes ends."""

    fdr: Annotated[float, key(0.05, "Genes are listed below this q-value.", le=1, gt=0)]
    max_genes: Annotated[int | None, key(None, "Most genes listed per block and direction.", ge=1)]


class Shuffling(Settings, total=False):
    """How many permutations are drawn."""

    permutations: Annotated[int, key(1000, "Shuffles for every gene.", ge=10)]
    max_permutations: Annotated[int, key(500_000, "Most shuffles for a top gene.", ge=10)]


class Covariates(Settings, total=False):
    """What the tests are adjusted for."""

    covariates: Annotated[
        list[str] | None,
        key(None, "Columns to adjust for, beside purity and batch; by default the cohort's."),
    ]
    adjust: Annotated[bool, key(True, "Allow for covariates, batches, purity and cell mix.")]


class MutatedGenesSettings(Listing, total=False):
    """The settings of `mutated_genes`."""

    panel: Annotated[list[str] | None, key(None, "Genes sequenced, if not all; else inferred.")]


MUTATED_GENES = _method(
    name="mutated_genes",
    title="Mutated genes",
    description=(
        "Over {sequenced}, each gene's mutations were tested against a negative binomial "
        "background, fitted to coding length, expression, GC content, gene density and the rate in "
        "neighbouring genes, with less weight for tumours of high burden. The tests were of "
        "{tested_for}, with Benjamini-Hochberg correction (q < {fdr})."
    ),
    citation=MUTSIG,
    settings=MutatedGenesSettings,
    accepts=("mutation", *EXPRESSION),
    needs=(("mutation",),),
)


class CopyNumberPeaksSettings(Listing, total=False):
    """The settings of `copy_number_peaks`."""

    call_threshold: Annotated[float, key(0.2, "Log ratio of a gained or lost arm.", ge=0)]


COPY_NUMBER_PEAKS = _method(
    name="copy_number_peaks",
    title="Copy-number peaks",
    description=(
        "An arm was gained or lost if its median log ratio was over {call_threshold} from the "
        "tumour's. What stood above each arm was summed over the tumours, with more weight for "
        "narrow events. Peaks of that sum were peeled off in turn and tested against events placed "
        "at random, with the false discovery rate of peaks held to {fdr}."
    ),
    citation=GISTIC,
    settings=CopyNumberPeaksSettings,
    accepts=COPY_NUMBER,
    needs=(COPY_NUMBER,),
)


class IgcSettings(Calling, Listing, total=False):
    """The settings of `igc`."""

    gain_prop: Annotated[float, key(0.2, "Test genes gained in over this share.", ge=0, le=1)]
    loss_prop: Annotated[float, key(0.2, "Test genes lost in over this share.", ge=0, le=1)]
    reference: Annotated[
        Literal["rest", "neutral"], key("rest", "The tumours that altered ones are set against.")
    ]
    concordant_only: Annotated[bool, key(True, "List only genes that follow their copies.")]


IGC = _method(
    name="igc",
    title="iGC",
    description=(
        "For each gene gained in more than {gained_in} of the tumours, or lost in more than "
        "{lost_in}, expression in the altered tumours was compared with the {reference} by "
        "Welch's test (iGC){adjusted}, with Benjamini-Hochberg correction in "
        "each direction."
    ),
    citation=references.IGC,
    settings=IgcSettings,
    options=Covariates,
    presets={"published": {"adjust": False, "concordant_only": False, "max_genes": 1500}},
    accepts=(*EXPRESSION, *COPY_NUMBER),
    needs=(EXPRESSION, COPY_NUMBER),
)


class CnametSettings(Calling, Listing, Shuffling, total=False):
    """The settings of `cnamet`."""

    hypo_below: Annotated[float, key(0.2, "Lower betas are hypomethylated.", ge=0, le=1)]
    hyper_above: Annotated[float, key(0.8, "Higher betas are hypermethylated.", ge=0, le=1)]
    favour_synergy: Annotated[bool, key(True, "Weigh the joint score by its tumours.")]
    max_missing: Annotated[float, key(0.1, "Largest share of missing values.", ge=0, le=1)]
    corrected: Annotated[bool, key(True, "`false` gives the original's liberal p-values.")]


CNAMET = _method(
    name="cnamet",
    title="CNAmet",
    description=(
        "Expression{adjusted} was compared between tumours with {alterations} "
        "and the rest by CNAmet's signal-to-noise weight, with one-sided tests of at least "
        "{permutations} permutations and Benjamini-Hochberg correction."
    ),
    citation=references.CNAMET,
    settings=CnametSettings,
    options=Covariates,
    presets={
        "published": {
            "adjust": False,
            "corrected": False,
            "max_permutations": 1000,
            "max_genes": 1500,
        }
    },
    accepts=(*EXPRESSION, *ALTERATIONS),
    needs=(EXPRESSION, ALTERATIONS),
)


class Probabilities(Settings):
    """The blocks with each call's probability."""

    loss: Annotated[str | None, key(None, "The block for losses.")]
    neutral: Annotated[str | None, key(None, "The block for no change.")]
    gain: Annotated[str | None, key(None, "The block for gains.")]
    amplification: Annotated[str | None, key(None, "The block for amplifications.")]


class PlrsSettings(Calling, Listing, total=False):
    """The settings of `plrs`."""

    min_obs: Annotated[int, key(3, "Fewest tumours in a copy-number state.", ge=2)]
    rare_states: Annotated[
        Literal["drop", "merge"], key("drop", "Drop a rarer state, or merge it with the nearest.")
    ]
    allow_for_outliers: Annotated[bool, key(True, "Distrust fits that rest on a few tumours.")]


class PlrsOptions(Covariates, total=False):
    """What the workflow hands to `plrs`."""

    probabilities: Annotated[
        Probabilities | None, key(None, "`continuous` blocks of call probabilities, for the knots.")
    ]


PLRS = _method(
    name="plrs",
    title="PLRS",
    description=(
        "Expression{adjusted} was regressed on copy number by a constrained "
        "piecewise-linear spline (PLRS) over the states with at least {min_obs} tumours, and "
        "tested against a constant, with Benjamini-Hochberg correction."
    ),
    citation=references.PLRS,
    settings=PlrsSettings,
    options=PlrsOptions,
    presets={"published": {"adjust": False, "allow_for_outliers": False, "max_genes": 3000}},
    accepts=(*EXPRESSION, *COPY_NUMBER),
    needs=(EXPRESSION, ("copy_number",)),
)


class OncodriveCisSettings(Calling, Listing, Shuffling, total=False):
    """The settings of `oncodrive_cis`."""

    use_normals: Annotated[bool, key(True, "Compare with the normal samples, if there are any.")]
    high_level_only: Annotated[bool, key(False, "Count only calls of 2 and -2 as altered.")]
    min_altered: Annotated[int, key(2, "Fewest altered tumours for a gene to be scored.", ge=2)]
    significance: Annotated[
        Literal["permutation", "legacy"],
        key("permutation", "`legacy` reads p from Z, as the 2020 comparison did: it finds noise."),
    ]


ONCODRIVE_CIS = _method(
    name="oncodrive_cis",
    title="Oncodrive-CIS",
    description=(
        "Genes altered in at least {min_altered} tumours were ranked by the expression impact of "
        "gain or loss relative to other genes (Oncodrive-CIS){adjusted}, with "
        "{significance} p-values and Benjamini-Hochberg correction in each direction."
    ),
    citation=references.ONCODRIVE_CIS,
    settings=OncodriveCisSettings,
    options=Covariates,
    presets={
        "published": {
            "adjust": False,
            "use_normals": False,
            "significance": "legacy",
            "max_genes": 1500,
        }
    },
    accepts=(*EXPRESSION, *COPY_NUMBER),
    needs=(EXPRESSION, COPY_NUMBER),
)


class MethylmixSettings(Listing, total=False):
    """The settings of `methylmix`."""

    max_p: Annotated[float, key(0.001, "A predictive feature has a smaller p.", ge=0, le=1)]
    min_r_squared: Annotated[float, key(0.1, "And a larger partial r squared.", ge=0, le=1)]
    states: Annotated[bool, key(True, "Fit methylation states after the regression.")]
    use_normals: Annotated[bool, key(True, "Compare with the normal samples, if there are any.")]
    max_probes: Annotated[int | None, key(3, "Probes per gene with states; null for all.", ge=1)]


METHYLMIX = _method(
    name="methylmix",
    title="MethylMix",
    description=(
        "Genes whose expression fell with methylation (p < {max_p}, r squared > {min_r_squared}) "
        "were found by MethylMix{adjusted}, with Benjamini-Hochberg correction "
        "over all tested genes."
    ),
    citation=references.METHYLMIX,
    settings=MethylmixSettings,
    options=Covariates,
    presets={"published": {"adjust": False, "states": False, "fdr": 1, "max_genes": 3000}},
    accepts=(*EXPRESSION, "methylation"),
    needs=(EXPRESSION, ("methylation",)),
)


class CisCorrelationSettings(Listing, total=False):
    """The settings of `cis_correlation`."""

    scores: Annotated[
        Literal["normal_scores", "pearson", "spearman"],
        key("normal_scores", "The correlation; `normal_scores` ranks expression alone."),
    ]
    concordant_only: Annotated[bool, key(True, "List only correlations of the expected sign.")]


CIS_CORRELATION = _method(
    name="cis_correlation",
    title="Cis correlation",
    description=(
        "Each feature was set against the expression of its own gene by {correlation}"
        "{adjusted}. P-values allowed for skewed values, and were corrected by the "
        "Benjamini-Hochberg method within each assay."
    ),
    citation=references.BENJAMINI_HOCHBERG,
    settings=CisCorrelationSettings,
    options=Covariates,
    accepts=tuple(kind for kind in MOLECULAR if kind != "categorical"),
    needs=(EXPRESSION, (*ALTERATIONS, "intensity", "continuous", "mutation")),
)


class DriverConsensusSettings(Calling, total=False):
    """The settings of `driver_consensus`."""

    members: Annotated[list[str], key(list(MEMBERS), "Runs to show beside each gene.")]
    fdr: Annotated[float, key(0.05, "Genes are listed below this q-value.", le=1, gt=0)]
    max_genes: Annotated[int | None, key(None, "Most genes listed.", ge=1)]


DRIVER_CONSENSUS = _method(
    name="driver_consensus",
    title="Driver consensus",
    description=(
        "Genes were ranked by {ranked_by}, and listed at a false discovery rate of {fdr}. No list "
        "of cancer genes entered a score or a rank."
    ),
    citation=references.BENJAMINI_HOCHBERG,
    settings=DriverConsensusSettings,
    options=Covariates,
    recommended=True,
    accepts=(*EXPRESSION, *ALTERATIONS, "mutation"),
    # Methylation alone is not enough: it counts only where expression follows it.
    needs=((*ALTERATIONS, "mutation"), (*COPY_NUMBER, "mutation", *EXPRESSION)),
    uses=lambda parameters: parameters["members"],
)


class TransEffectsSettings(Settings, total=False):
    """The settings of `trans_effects`."""

    n_loci: Annotated[int, key(20, "How many of the consensus's loci to follow.", ge=1)]
    leads: Annotated[list[str] | None, key(None, "Genes to follow in place of those loci.")]
    fdr: Annotated[float, key(0.05, "Genes are listed below this q-value.", le=1, gt=0)]
    max_genes: Annotated[int | None, key(None, "Most targets listed.", ge=1)]


TRANS_EFFECTS = _method(
    name="trans_effects",
    title="Trans effects",
    description=(
        "The alteration at each driver locus was correlated with the normal scores of every gene "
        "on the other chromosomes{adjusted}, allowing where it was measured for the "
        "target's and the tumour's mean copy number, with Benjamini-Hochberg correction."
    ),
    citation=references.BENJAMINI_HOCHBERG,
    settings=TransEffectsSettings,
    options=Covariates,
    accepts=(*EXPRESSION, *ALTERATIONS, "mutation"),
    needs=(EXPRESSION, (*ALTERATIONS, "mutation")),
    uses=lambda parameters: ["driver_consensus"] if parameters["leads"] is None else [],
)

METHODS = (
    DRIVER_CONSENSUS,
    MUTATED_GENES,
    COPY_NUMBER_PEAKS,
    CIS_CORRELATION,
    IGC,
    CNAMET,
    PLRS,
    ONCODRIVE_CIS,
    METHYLMIX,
    TRANS_EFFECTS,
)
