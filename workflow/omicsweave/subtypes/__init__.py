"""Clusters of samples across blocks."""

from omicsweave.lazy import family_exports

__all__, __getattr__ = family_exports(__name__, Subtypes="result")
