"""The shape of every config key that names a file."""

from omicsweave.catalog.setting import Setting, text
from omicsweave.catalog.sources import SERVICES, SOURCE_OPTIONS

#: Where a file comes from: exactly one of these is given.
ORIGINS = (
    text("path", None, "The file, relative to the config."),
    text("simulate", None, "The name of a table of the cohort's `simulation`."),
    *SERVICES,
)


def file(name: str, meaning: str, *keys: Setting) -> Setting:
    """Declare a file: a path, or a mapping with its origin and the further ``keys``.

    Steps receive a mapping whose ``path`` is a local file, whatever the origin.
    """
    return Setting(
        name,
        None,
        meaning,
        {"type": ["string", "object"]},
        keys=(*ORIGINS, *SOURCE_OPTIONS, *keys),
        is_file=True,
    )
