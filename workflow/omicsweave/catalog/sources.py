"""Config keys that name a file's public source, and that govern downloads."""

from omicsweave.catalog.setting import Setting, group, integer, text

#: A file names exactly one of these in place of `path`.
SERVICES: tuple[Setting, ...] = (text("url", None, "Address to download the file from."),)

#: Further keys of a downloaded file. With the service's key they identify the download.
SOURCE_OPTIONS: tuple[Setting, ...] = ()

#: Top-level keys, handed to every download.
DOWNLOAD_SETTINGS: tuple[Setting, ...] = ()

#: Top-level keys, handed to the step that sets a published study's figures beside ours.
STUDY_SETTINGS: tuple[Setting, ...] = ()

SIMULATION = group(
    "simulation",
    "The simulated cohort that this cohort's `simulate:` files come from.",
    integer("n_samples", 120, "Tumours to simulate.", minimum=10),
)
