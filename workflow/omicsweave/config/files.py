"""Turn the config's files into local paths, or into the jobs that will provide them."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from omicsweave.catalog.setting import keys_of
from omicsweave.config.sources import Local, Service, Source
from omicsweave.errors import InputError, suggest

DOWNLOAD_RECORD = "downloads/{download}.json"
SIMULATION_RECORD = "{cohort}/simulated/simulation.json"
#: Where a file comes from: exactly one of these is given.
ORIGINS = keys_of(Local, Service)


def resolve(value: Any, base: Path, place: str, cohort: str | None) -> Any:
    """Return validated settings in which each file is resolved.

    A local file gets an absolute ``path``. Any other gets ``record``, the output of the job that
    provides it, which `localise` reads once that job has run.
    """
    if not isinstance(value, dict):
        return value
    resolved = {
        name: resolve(item, base, f"{place}.{name}".lstrip("."), cohort)
        for name, item in value.items()
    }
    is_file = ORIGINS.keys() <= value.keys()
    return resolved | _origin(resolved, base, place, cohort) if is_file else resolved


def _origin(spec: Mapping[str, Any], base: Path, place: str, cohort: str | None) -> dict[str, Any]:
    given = [name for name in ORIGINS if spec[name] is not None]
    if len(given) != 1:
        names = ", ".join(ORIGINS)
        raise InputError(f"{place}: give exactly one of {names}; found {len(given)}.")
    if given == ["path"]:
        return {"path": str((base / Path(spec["path"]).expanduser()).resolve()), "record": None}
    if given == ["simulate"]:
        if cohort is None:
            raise InputError(f"{place}: only a cohort's own files can come from `simulate`.")
        return {"record": SIMULATION_RECORD.format(cohort=cohort)}
    return {"record": DOWNLOAD_RECORD.format(download=download_id(source_of(spec)))}


def require_files(value: Any, place: str) -> None:
    """Raise an `InputError` for the first of the user's files in some settings that is absent."""
    if _is_file(value) and value["path"] and not (path := Path(value["path"])).exists():
        near = [other.name for other in path.parent.glob("*")]
        raise InputError(
            f"{place}: there is no file {path}. Paths are relative to the config's folder. "
            f"{suggest(path.name, near)}".strip()
        )
    if isinstance(value, Mapping):
        for name, item in value.items():
            require_files(item, f"{place}.{name}".lstrip("."))


def source_of(spec: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keys of a file that identify its download."""
    return {name: spec[name] for name in keys_of(Source) if spec.get(name) is not None}


def download_id(source: Mapping[str, Any]) -> str:
    """Name a download after its service and a digest of its keys."""
    digest = hashlib.sha256(json.dumps(source, sort_keys=True).encode()).hexdigest()
    return f"{next(iter(source))}-{digest[:12]}"


def without_password(text: str) -> str:
    """Return text with addresses as it may stand in a log or a record."""
    return re.sub(r"//[^/\s]*@", "//", text)


def _is_file(value: Any) -> bool:
    return isinstance(value, dict) and {"path", "simulate", "record"} <= value.keys()


def files_in(settings: Any) -> Iterator[Mapping[str, Any]]:
    """Yield every resolved file in ``settings``, at any depth."""
    if _is_file(settings):
        yield settings
    for item in settings.values() if isinstance(settings, dict) else ():
        if isinstance(item, dict):
            yield from files_in(item)


def records_in(settings: Any) -> list[str]:
    """List the outputs of the download and simulation jobs that ``settings`` wait for."""
    return sorted({spec["record"] for spec in files_in(settings) if spec["record"]})


def stamps_in(settings: Any) -> str:
    """Digest the size and time of each local file: Snakemake alone misses an older replacement."""
    digest = hashlib.sha256()
    for path in sorted({Path(spec["path"]) for spec in files_in(settings) if spec["path"]}):
        for member in sorted(path.rglob("*")) if path.is_dir() else [path]:
            with suppress(FileNotFoundError):  # Another workflow's rule has yet to make it.
                status = member.stat()
                digest.update(f"{member.name} {status.st_size} {status.st_mtime_ns}".encode())
    return digest.hexdigest()[:16]


def localise(settings: Any, outdir: Path) -> Any:
    """Give each downloaded or simulated file its ``path``, from the record of its job.

    A record is JSON whose ``files`` map names to paths, absolute or relative to the record; a
    download has the one name ``file``. Its ``settings_by_kind`` fill keys that a block left unset.
    An optional file that could not be downloaded becomes None.
    """
    if not isinstance(settings, Mapping):
        return settings
    local = {name: localise(item, outdir) for name, item in settings.items()}
    if _is_file(local) and local["record"]:
        record_path = outdir / local["record"]
        record = json.loads(record_path.read_text())
        if "failed" in record:
            return None
        name = local["simulate"] or "file"
        if name not in record["files"]:
            hint = suggest(name, record["files"])
            raise InputError(f"The simulation has no table '{name}'. {hint}")
        local["path"] = str((record_path.parent / record["files"][name]).resolve())
        hints = record.get("settings_by_kind", {}).get(local.get("kind"), {})
        local |= {key: value for key, value in hints.items() if local.get(key) is None}
    return local
