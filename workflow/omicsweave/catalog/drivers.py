"""Declarations of the drivers methods."""

from omicsweave.catalog import references
from omicsweave.catalog.kinds import COPY_NUMBER, EXPRESSION, MOLECULAR
from omicsweave.catalog.method import Method
from omicsweave.catalog.setting import choice, flag, group, integer, listing, number, text

#: The methods whose evidence the consensus shows.
MEMBERS = ("cis_correlation", "igc", "cnamet", "plrs", "oncodrive_cis", "methylmix")
ALTERATIONS = (*COPY_NUMBER, "methylation")

CALLING = (
    number(
        "call_threshold",
        0.2,
        "Without a block of calls: the log ratio beyond which a gene is gained or lost.",
        minimum=0,
    ),
    number(
        "high_threshold",
        1.0,
        "Without a block of calls: the log ratio beyond which an event is high-level.",
        minimum=0,
    ),
)
FDR = number("fdr", 0.05, "Genes are listed below this q-value.", exclusiveMinimum=0, maximum=1)
LISTING = (
    FDR,
    integer("max_genes", None, "Most genes listed per block and direction.", minimum=1),
)
SHUFFLING = (
    integer("permutations", 1000, "Shuffles for every gene.", minimum=10),
    integer(
        "max_permutations",
        500_000,
        "Most shuffles for a gene that hardly any shuffle reaches.",
        minimum=10,
    ),
)
COVARIATES = listing(
    "covariates", None, "Columns of the sample sheet to adjust for; by default the cohort's."
)
USE_NORMALS = flag("use_normals", True, "Compare with the normal samples, if there are any.")

IGC = Method(
    name="igc",
    family="drivers",
    title="iGC",
    description=(
        "For each gene gained in more than a share of {gain_prop} of the tumours, or lost in more "
        "than {loss_prop}, expression in the altered tumours was compared with the {reference} by "
        "Welch's test (iGC), with Benjamini-Hochberg correction in each direction."
    ),
    citation=references.IGC,
    parameters=(
        number("gain_prop", 0.2, "Test genes gained in over this share.", minimum=0, maximum=1),
        number("loss_prop", 0.2, "Test genes lost in over this share.", minimum=0, maximum=1),
        choice(
            "reference", "rest", "The tumours that altered ones are set against.", "rest", "neutral"
        ),
        flag("concordant_only", True, "List only genes whose expression moves with copy number."),
        *CALLING,
        *LISTING,
    ),
    presets={"published": {"concordant_only": False, "max_genes": 1500}},
    accepts=(*EXPRESSION, *COPY_NUMBER),
    needs=(EXPRESSION, COPY_NUMBER),
    missing_assays=True,
)

CNAMET = Method(
    name="cnamet",
    family="drivers",
    title="CNAmet",
    description=(
        "Expression in tumours with a gain, a loss, a beta value below {hypo_below} or one above "
        "{hyper_above} was compared with the rest by CNAmet's signal-to-noise weight, alone and "
        "combined, with one-sided tests of at least {permutations} permutations and "
        "Benjamini-Hochberg correction."
    ),
    citation=references.CNAMET,
    parameters=(
        *SHUFFLING,
        number("hypo_below", 0.2, "Lower betas are hypomethylated.", minimum=0, maximum=1),
        number("hyper_above", 0.8, "Higher betas are hypermethylated.", minimum=0, maximum=1),
        flag(
            "favour_synergy",
            True,
            "Multiply the combined score by the share of tumours with both alterations.",
        ),
        number(
            "max_missing",
            0.1,
            "Genes with a larger share of missing values are not tested.",
            minimum=0,
            maximum=1,
        ),
        flag(
            "corrected",
            True,
            "`false` gives the original's p-values, which can be 0 and call genes in noise.",
        ),
        *CALLING,
        *LISTING,
    ),
    presets={"published": {"corrected": False, "max_permutations": 1000, "max_genes": 1500}},
    accepts=(*EXPRESSION, *ALTERATIONS),
    needs=(EXPRESSION, ALTERATIONS),
    missing_assays=True,
)

PLRS = Method(
    name="plrs",
    family="drivers",
    title="PLRS",
    description=(
        "Expression was regressed on copy number by a constrained piecewise-linear spline (PLRS) "
        "over the states with at least {min_obs} tumours, and tested against a constant, with "
        "Benjamini-Hochberg correction."
    ),
    citation=references.PLRS,
    parameters=(
        integer("min_obs", 3, "Fewest tumours in a copy-number state.", minimum=2),
        choice(
            "rare_states",
            "drop",
            "Leave out the tumours of a rarer state, or merge them into the nearest state.",
            "drop",
            "merge",
        ),
        flag(
            "allow_for_outliers",
            True,
            "Raise the p-value where a few outlying tumours could give the fit by chance.",
        ),
        group(
            "probabilities",
            "Blocks, of kind `continuous`, with call probabilities that place the knots.",
            *(
                text(state, None, f"The block with the probability of the call `{state}`.")
                for state in ("loss", "neutral", "gain", "amplification")
            ),
            optional=True,
        ),
        *CALLING,
        *LISTING,
    ),
    presets={"published": {"allow_for_outliers": False, "max_genes": 3000}},
    accepts=(*EXPRESSION, *COPY_NUMBER),
    needs=(EXPRESSION, ("copy_number",)),
    missing_assays=True,
)

ONCODRIVE_CIS = Method(
    name="oncodrive_cis",
    family="drivers",
    title="Oncodrive-CIS",
    description=(
        "Genes altered in at least {min_altered} tumours were ranked by the expression impact of "
        "gain or loss relative to other genes (Oncodrive-CIS), with {significance} p-values and "
        "Benjamini-Hochberg correction in each direction."
    ),
    citation=references.ONCODRIVE_CIS,
    parameters=(
        USE_NORMALS,
        flag("high_level_only", False, "Count only calls of 2 and -2 as altered."),
        integer("min_altered", 2, "Fewest altered tumours for a gene to be scored.", minimum=2),
        choice(
            "significance",
            "permutation",
            "`legacy` reads p-values from Z, as the 2020 comparison did; it calls genes in noise.",
            "permutation",
            "legacy",
        ),
        *SHUFFLING,
        *CALLING,
        *LISTING,
    ),
    presets={"published": {"use_normals": False, "significance": "legacy", "max_genes": 1500}},
    accepts=(*EXPRESSION, *COPY_NUMBER),
    needs=(EXPRESSION, COPY_NUMBER),
    missing_assays=True,
)

METHYLMIX = Method(
    name="methylmix",
    family="drivers",
    title="MethylMix",
    description=(
        "Genes whose expression fell with methylation (p < {max_p}, r squared > {min_r_squared}) "
        "were found by MethylMix, with Benjamini-Hochberg correction over all tested genes."
    ),
    citation=references.METHYLMIX,
    parameters=(
        number("max_p", 0.001, "A predictive feature has a smaller p.", minimum=0, maximum=1),
        number("min_r_squared", 0.1, "And a larger partial r squared.", minimum=0, maximum=1),
        flag("states", True, "Fit methylation states; `false` stops after the regression."),
        USE_NORMALS,
        integer(
            "max_probes", 3, "Most features per gene that get states; null for all.", minimum=1
        ).nullable(),
        COVARIATES,
        *LISTING,
    ),
    presets={"published": {"states": False, "covariates": [], "fdr": 1, "max_genes": 3000}},
    accepts=(*EXPRESSION, "methylation"),
    needs=(EXPRESSION, ("methylation",)),
    missing_assays=True,
)

CIS_CORRELATION = Method(
    name="cis_correlation",
    family="drivers",
    title="Cis correlation",
    description=(
        "Each feature was correlated with the expression of its own gene ({scores}), adjusted for "
        "{adjusted_for}. P-values allowed for skewed values, were combined over a gene's probes "
        "by Simes's rule, and were corrected by the Benjamini-Hochberg method within each assay."
    ),
    citation=references.BENJAMINI_HOCHBERG,
    parameters=(
        choice(
            "scores",
            "normal_scores",
            "The correlation. `normal_scores` ranks expression and keeps the other assay's values.",
            "normal_scores",
            "pearson",
            "spearman",
        ),
        COVARIATES,
        flag("concordant_only", True, "List only correlations of the sign expected of the kind."),
        *LISTING,
    ),
    accepts=tuple(kind for kind in MOLECULAR if kind != "categorical"),
    needs=(EXPRESSION, (*ALTERATIONS, "intensity", "continuous", "mutation")),
    missing_assays=True,
)

DRIVER_CONSENSUS = Method(
    name="driver_consensus",
    family="drivers",
    title="Driver consensus",
    description=(
        "Genes were ranked by the product of the recurrence of focal and high-level copy-number "
        "events or of aberrant methylation, the shrunken change in expression in the tumours that "
        "have them (adjusted for {adjusted_for}), and the support of the other driver methods. "
        "Genes that shared events were grouped into loci with one lead each. No list of cancer "
        "genes was used."
    ),
    citation=references.BENJAMINI_HOCHBERG,
    parameters=(
        listing("members", list(MEMBERS), "Runs whose evidence is used. Those that apply run too."),
        COVARIATES,
        *CALLING,
        FDR,
        integer("max_genes", 100, "Most genes listed; null for all.", minimum=1).nullable(),
    ),
    recommended=True,
    accepts=(*EXPRESSION, *ALTERATIONS),
    needs=(EXPRESSION, ALTERATIONS),
    missing_assays=True,
    uses=lambda parameters: parameters["members"],
)

TRANS_EFFECTS = Method(
    name="trans_effects",
    family="drivers",
    title="Trans effects",
    description=(
        "The alteration at each driver locus was correlated with the normal scores of every gene "
        "on the other chromosomes, adjusted for {adjusted_for} and, where measured, for the "
        "target's and the tumour's mean copy number, with Benjamini-Hochberg correction."
    ),
    citation=references.BENJAMINI_HOCHBERG,
    parameters=(
        integer("n_loci", 20, "How many of the consensus's loci to follow.", minimum=1),
        listing("leads", None, "Genes to follow instead of the consensus's loci."),
        COVARIATES,
        FDR,
        integer("max_genes", None, "Most targets listed.", minimum=1),
    ),
    accepts=(*EXPRESSION, *ALTERATIONS),
    needs=(EXPRESSION, ALTERATIONS),
    missing_assays=True,
    uses=lambda parameters: ["driver_consensus"] if parameters["leads"] is None else [],
)

METHODS = (
    DRIVER_CONSENSUS,
    CIS_CORRELATION,
    IGC,
    CNAMET,
    PLRS,
    ONCODRIVE_CIS,
    METHYLMIX,
    TRANS_EFFECTS,
)
