"""Axes of variation that blocks share, or have alone."""

from omicsweave.lazy import family_exports

__all__, __getattr__ = family_exports(__name__, Factors="result", project="projection")
