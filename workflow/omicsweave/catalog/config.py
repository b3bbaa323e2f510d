"""The whole config, put together from its parts."""

from omicsweave.catalog.annotation import ANNOTATION_SETTINGS
from omicsweave.catalog.inputs import COHORT_SETTINGS
from omicsweave.catalog.setting import Setting, group, integer, listing, named, required, text
from omicsweave.catalog.sources import DOWNLOAD_SETTINGS, SIMULATION, STUDY_SETTINGS

COHORT = group(
    "cohort",
    "One set of samples, measured on one or more assays.",
    *COHORT_SETTINGS,
    SIMULATION,
    Setting(
        "methods",
        "recommended",
        "`recommended` or `all` (those that apply), a list of methods, or a mapping from each "
        "run's name to its settings. In a mapping, `recommended: true` or `all: true` adds those "
        "methods, and `NAME: false` leaves one out.",
        {"type": ["string", "array", "object"]},
    ),
)

CONFIG = group(
    "config",
    "An omicsweave study.",
    text("title", "Multi-omics analysis", "The report's heading."),
    text("outdir", "results", "Where results go, relative to the config."),
    integer("seed", 1, "Seed of every random choice.", minimum=0),
    listing("figure_formats", [], "Formats written beside each SVG.", enum=["pdf", "png"]),
    named("cohorts", "The cohorts, by a name of your choice.", required(COHORT)),
    *ANNOTATION_SETTINGS,
    *DOWNLOAD_SETTINGS,
    *STUDY_SETTINGS,
)
