"""Multi-omics cohort analysis from files to one report."""

from pathlib import Path

__version__ = "0.1.0"

PACKAGE = Path(__file__).parent
#: The folder that holds ``workflow/``, ``config/`` and ``resources/``, in a clone or a wheel.
ROOT = PACKAGE / "_bundle" if (PACKAGE / "_bundle").is_dir() else PACKAGE.parents[1]
