"""Config keys that describe a cohort's files and how they are prepared."""

from dataclasses import replace

from omicsweave.catalog.files import file
from omicsweave.catalog.kinds import KINDS
from omicsweave.catalog.setting import (
    Setting,
    choice,
    group,
    listing,
    named,
    number,
    required,
    text,
)

FILTER = replace(
    group(
        "filter",
        "Which features to keep. `false` keeps every feature that is not constant.",
        number(
            "top_variance",
            None,
            "Share of features, the most variable, that subtype, factor and supervised methods "
            "use. It replaces the method's `recipe.max_features`.",
            exclusiveMinimum=0,
            maximum=1,
        ),
    ),
    rules={"type": ["object", "boolean"]},
)

BLOCK = file(
    "block",
    "One assay's matrix.",
    required(choice("kind", None, "What the values are.", *KINDS)),
    text("batch", None, "Column of the sample sheet that holds this block's batches."),
    text("sample_column", None, "Column of the sample sheet with this block's sample names."),
    FILTER,
)

#: Keys of a cohort, handed to prepare.
COHORT_SETTINGS: tuple[Setting, ...] = (
    file("samples", "The sample sheet. Its first column is the sample id."),
    text("label", None, "Column with the class or outcome."),
    text("patient", None, "Column that marks samples which are not independent."),
    text("split", None, "Column that marks samples as train or test."),
    group(
        "survival",
        "Columns with survival.",
        required(text("time", None, "Time to the event or to last follow-up.")),
        required(text("event", None, "Whether the event happened.")),
        optional=True,
    ),
    listing("covariates", [], "Columns to adjust for."),
    listing("exclude", [], "Samples to leave out."),
    required(named("blocks", "The assays, by a name of your choice.", required(BLOCK))),
)
