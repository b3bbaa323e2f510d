"""Declarations of the drivers methods."""

from omicsweave.catalog.kinds import COPY_NUMBER, EXPRESSION
from omicsweave.catalog.method import Method
from omicsweave.catalog.setting import choice, flag, integer, number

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

IGC = Method(
    name="igc",
    family="drivers",
    title="iGC",
    description=(
        "For each gene gained in more than a share of {gain_prop} of the tumours, or lost in more "
        "than {loss_prop}, expression in the altered tumours was compared with the {reference} by "
        "Welch's test (iGC), with Benjamini-Hochberg correction in each direction."
    ),
    citation="Lai et al. (2017). iGC. BMC Bioinformatics.",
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

METHODS: tuple[Method, ...] = (IGC,)
