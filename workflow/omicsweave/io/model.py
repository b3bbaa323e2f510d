"""Saved models: JSON plus arrays, with a format version. Opening one never runs code."""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from omicsweave import __version__
from omicsweave.errors import InputError
from omicsweave.io.output import atomic, plain, read_json, write_json

FORMAT_VERSION = 2
DESCRIPTION, ARRAYS = "model.json", "model.npz"
ARRAY_KEY = "$array"


def save_model(state: Mapping[str, Any], folder: Path) -> None:
    """Write nested mappings and lists of JSON values and numeric arrays."""
    arrays: dict[str, Any] = {}
    names: dict[int, str] = {}

    def set_arrays_aside(value: Any) -> Any:
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            name = names.setdefault(id(value), f"a{len(names)}")  # A shared array is kept once.
            arrays[name] = value
            return {ARRAY_KEY: name}
        if isinstance(value, Mapping):
            return {str(key): set_arrays_aside(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [item if type(item) is str else set_arrays_aside(item) for item in value]
        return plain(value)

    model = set_arrays_aside(state)
    with atomic(folder / ARRAYS) as partial:
        np.savez(partial, **arrays)
    header = {"format_version": FORMAT_VERSION, "version": __version__}
    checksum = _checksum(model, (folder / ARRAYS).read_bytes())
    write_json(header | {"sha256": checksum, "model": model}, folder / DESCRIPTION)


def _checksum(model: Any, arrays: bytes) -> str:
    return hashlib.sha256(json.dumps(model).encode() + arrays).hexdigest()


def load_model(folder: Path) -> dict[str, Any]:
    """Read the state that `save_model` wrote."""
    if not (folder / DESCRIPTION).is_file():
        raise InputError(
            f"{folder} holds no {DESCRIPTION}. Give OUTDIR/COHORT/METHOD of a subtype, factor or "
            "supervised method that ended well."
        )
    try:
        description = read_json(folder / DESCRIPTION)
        if description["format_version"] <= FORMAT_VERSION:
            content = (folder / ARRAYS).read_bytes()
            if _checksum(description["model"], content) != description["sha256"]:
                raise ValueError("its files do not match their checksum")
            with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
                return _put_arrays_back(description["model"], arrays)
    except (OSError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
        raise InputError(
            f"The model in {folder} is damaged ({error}). Copy it again, or rerun the method."
        ) from None
    raise InputError(
        f"The model in {folder} has format {description['format_version']}, from a newer "
        f"omicsweave; this one ({__version__}) reads up to {FORMAT_VERSION}. Upgrade to use it."
    )


def _put_arrays_back(value: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    if isinstance(value, list):
        return [item if type(item) is str else _put_arrays_back(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if ARRAY_KEY in value:
        return arrays[value[ARRAY_KEY]]
    return {key: _put_arrays_back(item, arrays) for key, item in value.items()}
