"""Sample names: TCGA barcodes, and spellings that differ only in form."""

import re
from collections.abc import Iterable
from functools import lru_cache

_BARCODE = re.compile(
    r"(?i)(TCGA)[-._]([0-9A-Z]{2})[-._]([0-9A-Z]{4})(?:[-._](\d\d)(?:[A-Z](?:[-._]\w+)*)?)?"
)
PATIENT_LENGTH, SAMPLE_LENGTH = 12, 15
#: Ends the id of a normal that its file names like the patient's tumour.
NORMAL_SUFFIX = "-normal"


@lru_cache(2**16)
def barcode(name: str) -> str | None:
    """Return a TCGA barcode cut to its patient and sample type, or None for any other name."""
    found = _BARCODE.fullmatch(name)
    return "-".join(filter(None, found.groups())).upper() if found else None


def barcode_patient(name: str) -> str | None:
    """Return the patient of a TCGA barcode."""
    code = barcode(name)
    return code[:PATIENT_LENGTH] if code else None


def sample_type(name: str) -> int | None:
    """Return a barcode's sample type: 1 to 9 are tumours, 10 to 19 normals."""
    code = barcode(name)
    return int(code[-2:]) if code and len(code) == SAMPLE_LENGTH else None


def exact_key(name: str) -> str:
    """Return what two spellings of one sample must share."""
    return barcode(name) or name


@lru_cache(2**16)
def loose_key(name: str) -> str:
    """Like `exact_key`, but for case, punctuation, leading zeros and the X that R puts first."""
    if code := barcode(name):
        return code
    parts = re.findall(r"\d+|[^\W\d_]+", re.sub(r"^X(?=\d)|(?<=\d)\.0$", "", name).lower())
    return ".".join((part.lstrip("0") or "0") if part.isdigit() else part for part in parts) or name


def in_order(names: Iterable[str]) -> list[str]:
    """Sort names, S2 before S10, so that no result depends on the order in a file."""

    def key(name: str) -> tuple[list[str], str]:
        parts = [name] if barcode(name) else re.split(r"(\d+)", name)
        return [part.zfill(20) if at % 2 else part for at, part in enumerate(parts)], name

    return sorted(names, key=key)
