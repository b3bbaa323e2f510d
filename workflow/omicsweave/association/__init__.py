"""Tests and networks of single features across blocks."""

from omicsweave.lazy import family_exports

__all__, __getattr__ = family_exports(__name__, Associations="result")
