"""Genes whose expression follows their copy number or methylation."""

from omicsweave.lazy import family_exports

__all__, __getattr__ = family_exports(
    __name__, Drivers="result", driver_list="result", call_copy_number="calls"
)
